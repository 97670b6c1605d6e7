import { expect, test } from 'vitest';
import { medianInterval } from '../../bench/statistics.js';

const descending = (length) => Array.from({ length }, (_, at) => length - at);

// The ranks are SciPy's: quantile_test(range(1, n + 1)).confidence_interval(0.95).
test.each([
  [6, [1, 6]],
  [9, [2, 8]],
  [20, [6, 15]],
  [30, [10, 21]],
  [100, [40, 61]],
  [2000, [956, 1045]],
])("the median's interval among %i values has the ranks %j", (count, ranks) => {
  expect(medianInterval(descending(count))).toEqual(ranks);
});

test.each([0, 1, 5])('%i values are too few for an interval', (count) => {
  expect(medianInterval(descending(count))).toBeUndefined();
});
