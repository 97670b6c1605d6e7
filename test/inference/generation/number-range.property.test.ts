import fc from 'fast-check';
import { expect, test } from 'vitest';
import { rangePattern } from '../../../src/inference/generation/structure/number-range.js';

const bound = fc.option(
  fc
    .tuple(fc.integer({ min: -1300, max: 1300 }), fc.constantFrom(1, 10, 1000))
    .map(([n, by]) => n / by),
  { nil: undefined, freq: 2 },
);
const bounds = fc.record({
  minimum: bound,
  maximum: bound,
  exclusiveMinimum: bound,
  exclusiveMaximum: bound,
});

test('a pattern matches the numbers in its range, and no others', () => {
  fc.assert(
    fc.property(bounds, fc.boolean(), (given, isInteger) => {
      const pattern = new RegExp(`^${rangePattern(given, isInteger) ?? '[]'}$`);
      const near = [0, 1, -1, 100, ...Object.values(given).filter((one) => one !== undefined)];
      const steps = [0, 1, -1, 0.5, -0.5, 0.001, -0.001, 9, -90];
      for (const value of near.flatMap((one) => steps.map((step) => +(one + step).toFixed(3)))) {
        const isOutside =
          value < given.minimum ||
          value > given.maximum ||
          value <= given.exclusiveMinimum ||
          value >= given.exclusiveMaximum ||
          (isInteger && !Number.isInteger(value));
        expect([value, pattern.test(String(value))]).toEqual([value, !isOutside]);
      }
    }),
  );
});

test('a bound that no float can follow by a decimal still excludes itself', () => {
  const pattern = new RegExp(`^${rangePattern({ exclusiveMinimum: 1e12 }, false)}$`);
  const texts = ['1000000000000.000000001', '1000000000000.5'];
  expect(texts.map((text) => pattern.test(text))).toEqual(texts.map((text) => +text > 1e12));
  expect(rangePattern({ minimum: 1e300 }, true)).toBeUndefined();
});
