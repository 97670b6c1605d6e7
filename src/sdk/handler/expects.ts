/** What a setting or a parameter may be. `expected` finishes the sentence "it must be ...". */
export interface Rule<Value> {
  expected: string;
  accepts: (value: unknown) => value is Value;
}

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
