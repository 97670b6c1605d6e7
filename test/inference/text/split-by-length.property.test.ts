import fc from 'fast-check';
import { expect, test } from 'vitest';
import { splitByLength } from '../../../src/inference/text/split-by-length.js';
import { checkProperty } from '../../support/property.js';

const costOf = (runs) => runs.reduce((sum, run) => sum + 16 + run.length * Math.max(...run), 0);

/** Every way to put the items into groups. */
function* partitions([first, ...rest]) {
  if (first === undefined) return yield [];
  for (const groups of partitions(rest)) {
    yield [[first], ...groups];
    for (const at of groups.keys()) yield groups.with(at, [first, ...groups[at]]);
  }
}

test('a paragraph does not make sentences pay for its length', () => {
  expect(splitByLength([12, 200, 10, 11])).toEqual([[2, 3, 0], [1]]);
});

test('every text is run once, and no other grouping costs less', () =>
  checkProperty(
    fc.property(fc.array(fc.integer({ min: 1, max: 80 }), { maxLength: 7 }), (lengths) => {
      const runs = splitByLength(lengths);
      expect(runs.flat().sort()).toEqual([...lengths.keys()]);
      expect(costOf(runs.map((run) => run.map((index) => lengths[index])))).toBe(
        Math.min(...[...partitions(lengths)].map(costOf)),
      );
    }),
  ));

test('a run holds no more tokens than it is allowed', () => {
  expect(Math.max(...splitByLength(Array(100).fill(512), 8192).map((run) => run.length))).toBe(16);
});
