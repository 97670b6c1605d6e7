import { expect, test } from 'vitest';
import { logTotalOf } from '../../../src/inference/generation/strategies/log-total.js';
import {
  bestOf,
  HEAP_RATIO,
  Shortlist,
} from '../../../src/inference/generation/strategies/ranking.js';
import { readFixture } from '../../support/files.js';

test.each(readFixture('beams.json').rankings)(
  'equal scores come in the order of torch.topk: %#',
  ({ digits, order }) => {
    const items = [...digits].map((digit, index) => ({ score: Number(digit), index }));
    const shortlist = new Shortlist(order.length);
    for (const item of items) shortlist.offer(item);
    const usesHeap = order.length * HEAP_RATIO <= items.length;
    const best = usesHeap ? shortlist.ranked() : bestOf(items, order.length);
    expect(best.map(({ index }) => index)).toEqual(order);
  },
);

test.each([1, 10, 100])('the log of the total is exact to float32, at a spread of %i', (spread) => {
  const logits = Float32Array.from({ length: 50_000 }, (_, id) => 80 + spread * Math.sin(id));
  logits[7] = -Infinity;
  const total = logits.reduce((sum, logit) => sum + Math.exp(logit), 0);
  expect(Math.abs(logTotalOf(logits) - Math.log(total))).toBeLessThan(1e-7);
});
