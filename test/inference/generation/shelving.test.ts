import { expect, test } from 'vitest';
import { Cache } from '../../../src/inference/generation/cache/cache.js';
import { reshelve } from '../../../src/inference/generation/runners/shelving.js';

const [LONG, PASS] = [900, 1000];
const from = (first, length) => Array.from({ length }, (_, at) => first + at);

/** Each text begins on a shelf of its own, and is about to read one token. */
function shelvesFor(texts) {
  const cache = new Cache({ own: [4], source: [], copies: 1 }, 1e6, 4096);
  const feeds = texts.map((ids) => {
    const seat = cache.seat({ own: ids.length + 1, source: 0 }, ids.length);
    seat.setRows(seat.shelf.own.append([{ ids }], [new Uint8Array(4 * ids.length)]));
    return { seat, ids: [[0]], wanted: 1 };
  });
  reshelve(feeds, cache, PASS);
  return [...cache.shelves].map(({ own }) => own.size);
}

test('long texts that have a prefix in common come to share a shelf, which holds it once', () => {
  const texts = [1000, 2000, 3000].map((first) => [...from(0, LONG), ...from(first, 10)]);
  expect(shelvesFor(texts)).toEqual([LONG + 30]);
});

test('long texts that have nothing in common stay apart, and short ones share a shelf', () => {
  expect(shelvesFor([from(0, LONG), from(1000, LONG)])).toEqual([LONG, LONG]);
  expect(shelvesFor([from(0, 20), from(1000, 20)])).toEqual([40]);
});
