import { expect, test } from 'vitest';
import { latencyOf } from '../../../src/tools/measure/latency.js';

const downFrom = (most) => Array.from({ length: most }, (_, index) => most - index);

// The percentiles are those of numpy.percentile with method="inverted_cdf".
test.each([
  [downFrom(100), { min: 1, mean: 50.5, p50: 50, p95: 95, p99: 99, max: 100 }],
  [downFrom(101), { min: 1, mean: 51, p50: 51, p95: 96, p99: 100, max: 101 }],
  [downFrom(200_000), { min: 1, mean: 100_000.5, p50: 1e5, p95: 19e4, p99: 198e3, max: 2e5 }],
  [[100, 9, 20, 3], { min: 3, mean: 33, p50: 9, p95: 100, p99: 100, max: 100 }],
  [[0.25], { min: 0.25, mean: 0.25, p50: 0.25, p95: 0.25, p99: 0.25, max: 0.25 }],
  [[], null],
])('summary %# is by nearest rank', (samples, expected) => {
  expect(latencyOf(samples)).toEqual(expected);
});
