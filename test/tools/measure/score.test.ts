import { expect, test } from 'vitest';
import { markAnswer } from '../../../src/tools/measure/squad/score.js';

// test/e2e/measuring.test.ts compares the 2.0 rules with Python's. These are where 1.1's differ.
test.each([
  ['the', ['A'], { exact: 1, f1: 0 }, { exact: 1, f1: 1 }],
  ['!', ['.', 'Ada'], { exact: 1, f1: 0 }, { exact: 0, f1: 0 }],
])('%j against %j, a truth without words', (answer, truths, version1, version2) => {
  expect(markAnswer(answer, truths, false)).toEqual(version1);
  expect(markAnswer(answer, truths, true)).toEqual(version2);
});
