// The fixed answers that a handler gives, without its model, to a request with no text or an empty one.

import { decodeAnswer } from '../../compare/answers/decode.js';
import { excerptOf } from '../../measure/endpoint.js';
import { bodyOf, isBinding, type Observation } from '../watching/observation.js';
import type { Study } from '../watching/observe.js';
import type { Match } from './best-fit.js';
import { literalOf, valueOf } from './code.js';
import { sourcesOf, textCode, WHOLE_BODY } from './sources.js';

function testsOf(study: Study): string[] {
  const whole = textCode(WHOLE_BODY);
  const ofFields = sourcesOf(study).flatMap(({ code, field }) => {
    const [own, text] = [`(${code})`, `String(${code})`];
    const isOdd = `typeof ${own} !== 'string'`;
    return field === undefined
      ? []
      : [
          `${own} === undefined`,
          `!${own}`,
          isOdd,
          `${own} === ''`,
          `${text}.trim() === ''`,
          `!${own} || ${text}.trim() === ''`,
          `${isOdd} || ${text}.trim() === ''`,
        ];
  });
  return [`${whole} === ''`, `${whole}.trim() === ''`, ...ofFields];
}

/** @param skipping The requests that it answered without the model. */
export async function matchShortcuts(
  study: Study,
  skipping: readonly Observation[],
): Promise<Match> {
  const lines: string[] = [];
  const computed = study.observations.filter(isBinding);
  const each = (test: string, all: readonly Observation[]): Promise<unknown[]> =>
    Promise.all(all.map((seen) => valueOf(test, { body: bodyOf(seen) })));
  let left = skipping;
  for (const test of testsOf(study)) {
    const verdicts = await each(test, left);
    const met = left.filter((_, at) => verdicts[at] === true);
    const [first] = met;
    const isPlain = (seen: Observation): boolean =>
      seen.status === 200 &&
      Object.keys(seen.headers).length === 0 &&
      seen.body.equals(first?.body ?? seen.body);
    if (!first || !met.every(isPlain) || verdicts.some((verdict) => typeof verdict !== 'boolean'))
      continue;
    if ((await each(test, computed)).some((verdict) => verdict !== false)) continue;
    const answer = first.isText ? first.body.toString() : decodeAnswer(first).value;
    lines.push(`if (${test}) return ${literalOf(answer)};`);
    left = left.filter((seen) => !met.includes(seen));
  }
  const [odd] = left;
  return odd
    ? {
        reason: `it answers ${excerptOf(odd.body.toString())} without the model for ${odd.request.name}`,
      }
    : { code: [...lines, 'return undefined;'].join('\n') };
}
