// Finding a postprocess from recorded answers. Each "Python" here is a function written for the test.

import { expect, test } from 'vitest';
import { matchAnswers } from '../../../src/tools/migrate/forms/answers.js';
import { literalOf, templateOf, valueOf } from '../../../src/tools/migrate/forms/code.js';
import { viewsOf } from '../../../src/tools/migrate/forms/views.js';
import { stagedOutputs } from '../../../src/tools/migrate/watching/staging.js';

const NAMES = ['ant', 'bee', "cat's", 'dog'];
const SURE = { logits: { type: 'float32', dims: [1, 4], data: Float32Array.of(0, 9, 1, 2) } };

function match(python) {
  const observations = [['sample', SURE], ...stagedOutputs(SURE, true)].map(
    ([name, outputs], at) => {
      const weights = Array.from(outputs.logits.data, Math.exp);
      const shares = weights.map((weight) => weight / weights.reduce((a, b) => a + b));
      const answer = python(
        shares,
        [0, 1, 2, 3].sort((a, b) => shares[b] - shares[a]),
      );
      const isText = typeof answer === 'string';
      const body = Buffer.from(isText ? answer : JSON.stringify(answer));
      return {
        request: { name },
        kind: at ? 'staged' : 'sample',
        status: 200,
        headers: {},
        calls: [{ outputs }],
        isText,
        body,
      };
    },
  );
  return matchAnswers(observations, viewsOf(SURE, {}, false, []), ({ calls }) => ({
    outputs: calls[0].outputs,
  }));
}

test.each([
  [(_, [best]) => best, 'best'],
  [(_, [best]) => NAMES[best], 'LABELS[best]'],
  [(_, [best]) => [`class ${best}`], '[`class ${best}`]'],
  [(p) => p, 'Array.from(probabilities)'],
  [
    (p) => ({ ok: true, score: Math.round(p[1] * 1e4) / 100 }),
    '{ ok: true, score: Number((100 * probabilities[1]).toFixed(2)) }',
  ],
  [
    (p, [best]) => JSON.stringify({ sure: p[best].toFixed(3) }),
    '{ sure: probabilities[best].toFixed(3) }',
  ],
  [
    (p, order) => Object.fromEntries(order.slice(0, 2).map((at) => [NAMES[at], p[at]])),
    'new Map(topK(scores, 2).map(({ index }) => [LABELS[index], probabilities[index]]))',
  ],
])('the answers of %s are given by %s', async (python, expression) => {
  const found = await match(python);
  expect(found.expression).toBe(expression);
  if (expression.includes('LABELS')) expect(found.tables.get('LABELS')).toEqual(NAMES);
});

test.each([
  (p, [best]) => (p[best] > 0.5 ? NAMES[best] : 'unsure'),
  (p, [best]) => (p[best] > 0.999 ? 'sure' : NAMES[best]),
  (p, order) => order.filter((at) => p[at] > 0.1),
  (p, [best, next]) => p[best] - p[next],
  (p, [best]) => ({ label: NAMES[best], review: p[best] < 0.6 }),
  (p) => p.map((share) => Math.sqrt(share)),
])('no form is claimed for %s, which the sample alone would pass', async (python) => {
  expect(await match(python)).toEqual({ reason: expect.stringMatching(/^no usual form/) });
});

test.each(["it's", 'a "b" \\ `c` ${d}\n\u2028', '\\"', "\\'"])(
  'the text %j survives being written as code',
  async (text) => {
    expect(await valueOf(literalOf({ [text]: [text] }), {})).toEqual({ [text]: [text] });
    expect(await valueOf(templateOf([text, '$'], ['x']), { x: 1 })).toBe(`${text}1$`);
  },
);
