// A segmenter's answer: rows of pixels, each `[class, probability]`.

import { isNumbers, pathTo, type Numeric, type Value } from './value.js';
import type { Rule } from './walk.js';

type Pixel = [label: Numeric, probability: Numeric];

/** Ties lie on the borders between regions. More of them than this share is a wrong class. */
const MAX_TIED_SHARE = 0.01;
/** With fewer pixels than this, a table of unknown meaning is not taken for a picture. */
const LEAST_INFERRED_AREA = 64;

export const pixels: Rule = (old, next, path, walk) => {
  if (!isPicture(old) || !isPicture(next)) return false;
  const width = old[0]?.length ?? 0;
  if (old.length !== next.length || next[0]?.length !== width) return false;
  const area = old.length * width;
  if (walk.criteria.comparison === undefined && area < LEAST_INFERRED_AREA) return false;

  const ties: [path: string, old: Pixel, next: Pixel][] = [];
  old.forEach((row, y) =>
    row.forEach((pixel, x) => {
      const [other, here] = [next[y]?.[x] as Pixel, `${path}[${y}][${x}]`];
      const [p, q] = [Number(pixel[1]), Number(other[1])];
      if (Number(pixel[0]) !== Number(other[0])) {
        // The answer does not hold the runner-up, but that has at most what the winner left.
        if (walk.isNear(p, q) && walk.isNear(Math.max(p + q, 1), 1))
          ties.push([here, pixel, other]);
        else walk.differ(here, pixel, other, 'the classes differ, and are no near tie');
      }
      walk.compare(pixel[1], other[1], pathTo(here, 1));
    }),
  );
  const [first] = ties;
  if (first && ties.length > Math.ceil(MAX_TIED_SHARE * area))
    walk.differ(
      ...first,
      `the classes differ at ${ties.length} of ${area} pixels, too many for ties`,
    );
  else if (first) walk.excuse(...first, 'two classes may be tied');
  return true;
};

function isPicture(value: Value): value is Pixel[][] {
  if (!Array.isArray(value) || !Array.isArray(value[0])) return false;
  const width = value[0].length;
  return (
    width > 0 &&
    value.every((row) => Array.isArray(row) && row.length === width && row.every(isPixel))
  );
}

function isPixel(value: Value): boolean {
  if (!isNumbers(value) || value.length !== 2) return false;
  const [label, probability] = value as Pixel;
  return Number.isSafeInteger(Number(label)) && label >= 0 && probability > 0 && probability <= 1;
}
