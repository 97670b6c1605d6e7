// Chooses among the forms that a `preprocess` may have.

import { Cost } from '../../../sdk/handler/cost.js';
import { differenceFrom } from '../../testing/recording.js';
import { bodyOf, isAnswered, isComputed, type Observation } from '../watching/observation.js';
import { REFUSED, runStatements, type Scope } from './code.js';

/** A stage's statements, or why none were found. */
export type Match<Extra = object> =
  ({ code: string } & Extra) | { code?: undefined; reason: string };

export interface Form {
  code: string;
  /** What it needs beside the handler's usual state. */
  scope?: Scope;
}

interface Fit {
  /** How many observations it explains before the first that it does not. */
  explained: number;
  reason?: string;
  /** Requests that only one side answers. */
  distance: number;
}

/**
 * A form must give what Python gave, for every request. Only one of our own making may be refused instead.
 *
 * @param expectedOf What the stage should give.
 */
export async function bestFit<Own extends Form>(
  forms: Iterable<Own>,
  observations: readonly Observation[],
  state: Scope,
  expectedOf: (seen: Observation) => unknown,
): Promise<Match<Own>> {
  let best: (Fit & { form: Own }) | undefined;
  for (const form of forms) {
    const fit = await fitOf(form, observations, state, expectedOf);
    if (!best || fit.explained > best.explained || (!fit.reason && fit.distance < best.distance))
      best = { ...fit, form };
    if (!best.reason && best.distance === 0) break;
  }
  if (!best) return { reason: 'no picture, text or list of numbers was seen to become its inputs' };
  return best.reason ? { reason: best.reason } : best.form;
}

async function fitOf(
  { code, scope }: Form,
  observations: readonly Observation[],
  state: Scope,
  expectedOf: (seen: Observation) => unknown,
): Promise<Fit> {
  let distance = 0;
  for (const [explained, seen] of observations.entries()) {
    if (seen.request.isSoft) continue;
    const given = await runStatements(code, {
      ...state,
      ...scope,
      body: bodyOf(seen),
      cost: new Cost(),
    });
    const fails = (why: string): Fit => ({
      explained,
      distance,
      reason: `for ${seen.request.name}, ${why}`,
    });
    if (given === REFUSED) {
      if (seen.kind === 'sample' && isComputed(seen))
        return fails('no usual form can read the request');
      // To refuse what Python answers is worse than the reverse.
      if (isComputed(seen)) distance += observations.length;
    } else if (isComputed(seen)) {
      const difference = differenceFrom(expectedOf(seen), given, 1e-5);
      if (difference)
        return fails(`the nearest usual form gives the model another input: ${difference}`);
    } else if (seen.calls.length === 0) {
      if (!isAnswered(seen) && seen.status < 500)
        return fails(`it refuses with ${seen.status}: ${seen.error}`);
      distance++;
    }
  }
  return { explained: observations.length, distance };
}
