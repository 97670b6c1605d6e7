import fc from 'fast-check';
import { expect, test } from 'vitest';
import { BLOCK, nextAbove } from '../../../src/inference/generation/next-above.js';
import { highest } from '../../../src/inference/generation/sampling.js';

// Few values, so that many scores tie.
const score = fc.integer({ min: -40, max: 40 });

test('ceilings change no answer, even after the best tokens are banned', () => {
  const rows = fc.array(score, { minLength: 1, maxLength: 5 * BLOCK, size: 'max' });
  fc.assert(
    fc.property(rows, score, score, fc.nat(5 * BLOCK), (row, bannedFrom, floor, from) => {
      const ceilings = Float32Array.from({ length: Math.ceil(row.length / BLOCK) }, (_, block) =>
        Math.max(...row.slice(block * BLOCK, (block + 1) * BLOCK)),
      );
      const scores = Float32Array.from(row, (value) => (value >= bannedFrom ? -Infinity : value));
      const found = scores.findIndex((value, at) => at >= from && value > floor);
      for (const given of [ceilings, undefined]) {
        expect(nextAbove(scores, from, floor, given)).toBe(found < 0 ? row.length : found);
        expect(highest(scores, given)).toBe(scores.indexOf(Math.max(...scores)));
      }
    }),
  );
});
