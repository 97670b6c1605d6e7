// A generator's steps. A row of Python's is matched with the worker's by its prompt and its tokens,
// so it does not matter how the worker chunks, shares or guesses its way there.

import type { Evidence } from './evidence.js';
import type { Case } from './reference.js';
import { brief, largestGap, type Steps, type WorkerStep } from './runs.js';

/** Logits show a wrong cache even where the same tokens win. */
export function checkCache(
  { sample, calls }: Case,
  served: readonly WorkerStep[],
  evidence: Evidence,
  where: 'alone' | 'in a batch',
): void {
  if (evidence.explains(sample.name)) return;
  for (const steps of calls.flatMap((call) => call.steps ?? [])) {
    const ours = rowsFor(steps, served);
    for (const { generated, logits } of steps.rows) {
      // Requests of one prompt each have the row. After another choice of token, none has.
      for (const row of ours.get(String(generated)) ?? []) {
        const difference = largestGap(row.logits, logits);
        if (where === 'alone' && generated.length > 0) evidence.measure('cache', difference);
        if (difference <= steps.tolerance) continue;
        const detail = `the logits of step ${generated.length + 1} are off by ${brief(difference)}, where rounding explains ${brief(steps.tolerance)}`;
        return evidence.fault(
          'cache',
          sample.name,
          where === 'alone' ? detail : `${where}, ${detail}`,
        );
      }
    }
  }
}

export interface Departure {
  detail: string;
  /** Whether Python's own choice there was so close that either way is right. */
  isTie: boolean;
}

/**
 * Where the worker first goes another way than Python, given the steps of this request alone. It
 * shows a wrong number of beams, or a wrong rule for stopping, even where the best text is the same.
 */
export function departureOf({ calls }: Case, served: readonly WorkerStep[]): Departure | undefined {
  const all: Departure[] = [];
  for (const { steps, follows } of calls) {
    const departure = steps && !(follows && all.length > 0) && departureFrom(steps, served);
    if (departure) all.push(departure);
  }
  return all.find(({ isTie }) => !isTie) ?? all[0];
}

function departureFrom(steps: Steps, served: readonly WorkerStep[]): Departure | undefined {
  const { rows, beams, mayEndOtherwise } = steps;
  const ours = rowsFor(steps, served);
  const ourLengths = [...ours.values()].map(([row]) => row?.generated.length);
  for (let step = 0; ; step++) {
    const theirs = rows.filter(({ generated }) => generated.length === step);
    const count = ourLengths.filter((length) => length === step).length;
    if (theirs.length === 0) {
      // The engine may take a step more while a stop string is being found.
      if (count === 0 || beams === 1 || steps.length > step) return undefined;
      const detail = `Python's search ends after ${step} steps, and the worker's goes on`;
      return { detail, isTie: mayEndOtherwise };
    }
    if (count === 0) {
      const detail = `Python takes ${steps.length} steps, and the worker was seen to take ${step}`;
      return { detail, isTie: mayEndOtherwise && step > 0 };
    }
    const lost = theirs.filter(({ generated }) => !ours.has(String(generated)));
    const certain = lost.find(({ isClose }) => !isClose);
    if (count > beams || (count < theirs.length && beams > 1)) {
      const detail = `at step ${step + 1}, Python follows ${theirs.length} beams, and the worker ${count}`;
      return { detail, isTie: false };
    }
    if (lost.length > 0) {
      const tokens = (certain ?? lost[0])?.generated.slice(-6).join(', ');
      const detail = `at step ${step + 1}, the worker does not follow Python's text that ends in [${tokens}]`;
      return { detail, isTie: !certain };
    }
  }
}

function rowsFor({ prompt }: Steps, served: readonly WorkerStep[]): Map<string, WorkerStep[]> {
  const [wanted, rows] = [String(prompt), new Map<string, WorkerStep[]>()];
  for (const row of served) {
    if (row.prompt.length !== prompt.length || String(row.prompt) !== wanted) continue;
    const key = String(row.generated);
    rows.set(key, [...(rows.get(key) ?? []), row]);
  }
  return rows;
}
