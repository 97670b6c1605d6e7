// The one validator: of the worker's settings, a handler's settings, and a request's parameters.

import { inspect } from 'node:util';

/** What a setting or a parameter may be. `expected` finishes the sentence "it must be ...". */
export interface Rule<Value> {
  expected: string;
  accepts: (value: unknown) => value is Value;
}

export type Rules<Values> = { [Name in keyof Values]: Rule<Values[Name]> };

function rule<Value>(expected: string, test: (value: unknown) => boolean): Rule<Value> {
  return { expected, accepts: (value): value is Value => test(value) };
}

const isText = (value: unknown): boolean => typeof value === 'string' && value !== '';

export const expects = {
  rule,
  boolean: rule<boolean>('true or false', (value) => typeof value === 'boolean'),
  texts: rule<string | string[]>('a text or a list of texts', (value) =>
    [value].flat().every(isText),
  ),
  whole: (least: number, most = Infinity): Rule<number> =>
    rule(
      `a whole number ${most === Infinity ? `of at least ${least}` : `from ${least} to ${most}`}`,
      (value) => Number.isInteger(value) && Number(value) >= least && Number(value) <= most,
    ),
  number: (least: number, most: number): Rule<number> =>
    rule(
      `a number from ${least} to ${most}`,
      (value) => typeof value === 'number' && value >= least && value <= most,
    ),
  oneOf: <const Choice>(...choices: Choice[]): Rule<Choice> =>
    rule(`one of ${choices.join(', ')}`, (value) => choices.includes(value as Choice)),
};

/** Undefined if the value keeps the rule. */
export function complaintAbout(
  name: string,
  rule: Rule<unknown>,
  value: unknown,
): string | undefined {
  if (rule.accepts(value)) return undefined;
  const shown = inspect(value, { maxStringLength: 40, maxArrayLength: 5, breakLength: Infinity });
  return `${name} must be ${rule.expected}, not ${shown}`;
}

/**
 * What is wrong with the first entry that has no rule, or breaks it.
 *
 * @param unknown Words the complaint about a name that has no rule.
 */
export function firstComplaint<Values>(
  entries: Iterable<[string, unknown]>,
  rules: Rules<Values>,
  unknown: (name: string, known: string[]) => string,
): string | undefined {
  for (const [name, value] of entries) {
    const complaint = Object.hasOwn(rules, name)
      ? complaintAbout(name, rules[name as keyof Values], value)
      : unknown(name, Object.keys(rules));
    if (complaint) return complaint;
  }
  return undefined;
}
