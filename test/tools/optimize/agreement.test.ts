import { expect, test } from 'vitest';
import { agreementOf } from '../../../src/tools/optimize/agreement.js';

const answer = (value, status = 200) => ({ status, body: Buffer.from(JSON.stringify(value)) });
const between = (measure, old, next, more = {}) =>
  agreementOf(
    { measure, answers: old.map((each) => answer(each)), tolerance: 0.01, ...more },
    next.map((each) => answer(each)),
  );
const tokens = (...ids) => [{ generated_token_ids: ids }];
const entity = (label, start) => ({ entity_group: label, score: 0.9, start, end: start + 3 });

test.each([
  [
    'cosine',
    [
      [0.6, 0.8],
      [1.0, 0.01],
    ],
    [
      [0.8, 0.6],
      [1.0, 0.01],
    ],
    0.96,
  ],
  [
    'top labels',
    [
      { a: 0.9, b: 0.1 },
      { a: 0.4, b: 0.6 },
    ],
    [
      { a: 0.6, b: 0.4 },
      { a: 0.6, b: 0.4 },
    ],
    0.5,
  ],
  [
    'top labels',
    [
      [
        { a: 0.9, b: 0.1 },
        { a: 0.1, b: 0.9 },
      ],
    ],
    [
      [
        { a: 0.9, b: 0.1 },
        { a: 0.9, b: 0.1 },
      ],
    ],
    0.5,
  ],
  // One label for every sample says nothing, so its score counts.
  ['top labels', [{ a: 0.9 }, { a: 0.2 }], [{ a: 0.88 }, { a: 0.7 }], 0.5],
  ['top labels', [{ a: -10 }, { a: 10 }], [{ a: -10.3 }, { a: 10.5 }], 0.5],
  [
    'top tokens',
    [[[{ token: 1 }, { token: 2 }], [{ token: 3 }]]],
    [[[{ token: 1 }, { token: 5 }], [{ token: 4 }]]],
    0.5,
  ],
  [
    'answers',
    [{ answer: 'Ada' }, { answer: 'Bo' }],
    [{ answer: 'Ada' }, { answer: 'Bo came' }],
    0.5,
  ],
  [
    'entities',
    [[entity('PER', 0), entity('LOC', 9)], []],
    [[entity('PER', 0)], [entity('ORG', 2)]],
    1 / 3,
  ],
  ['entities', [[], []], [[], []], 0],
  ['numbers', [{ y: [1.5] }, { y: [2.5] }], [{ y: [1.505] }, { y: [2.52] }], 0.5],
])('%s of %j beside %j is %f', (measure, old, next, value) => {
  expect(between(measure, old, next).value).toBeCloseTo(value, 6);
});

test('tokens count from the end of the prompt to the first that differs, or that one side lacks', () => {
  const old = [tokens(7, 7, 1, 2, 3, 4), tokens(7, 1, 2), tokens(7, 1, 2)];
  const next = [tokens(7, 7, 1, 9, 3, 4), tokens(7, 1, 2), tokens(7, 1, 2, 3)];
  expect(between('next tokens', old, next, { starts: [[2], [1], [1]] }).text).toBe(
    '0.714: 5 of 7 next tokens',
  );
});

test('one request that only the variant fails outweighs all that agree', () => {
  const answers = Array(200).fill(answer({ answer: 'Ada' }));
  const expected = { measure: 'answers', answers, tolerance: 0 };
  expect(agreementOf(expected, answers.with(5, answer({}, 503)))).toMatchObject({
    value: 0,
    isBroken: true,
  });
});

test('an embedding that is not a number agrees with nothing', () => {
  const expected = { measure: 'cosine', answers: [answer([0.6, 0.8])], tolerance: 0 };
  for (const body of ['[NaN, NaN]', '[0.0, 0.0]', '[0.6]'])
    expect(agreementOf(expected, [{ status: 200, body: Buffer.from(body) }]).value, body).toBe(0);
});
