// An embedding: a list of floats that must point the same way, and be as long.

import { floatsIn } from './decode.js';
import { isNumbers, type Value } from './value.js';
import { rounded, type Rule } from './walk.js';

const LEAST_INFERRED_SIZE = 16;
/** However large the tolerance, a missing normalisation must show. */
const MAX_STRETCH = 0.05;

/**
 * 1 - cosine grows with the square of an error. Taken as the tolerance itself, 1e-4 would pass a
 * vector that is off by 1.4%, which is more than a wrong token in a long text does.
 */
export const minCosineFor = (tolerance: number): number =>
  1 - Math.min(tolerance, 100 * tolerance ** 2);

export const cosine: Rule = (oldValue, nextValue, path, walk) => {
  const { comparison, tolerance, minCosine } = walk.criteria;
  // In MessagePack, the built-in's vector is its raw float32 bytes.
  const isPacked = comparison !== undefined && walk.format === 'MessagePack';
  const [old, next] = [vectorOf(oldValue, isPacked), vectorOf(nextValue, isPacked)];
  if (!old || !next || old.length !== next.length) return false;
  const [oldNorm, nextNorm] = [normOf(old), normOf(next)];
  if (![oldNorm, nextNorm].every((norm) => norm > 0 && norm < Infinity)) return false;
  if (comparison === undefined) {
    if (!looksEmbedded(old) && !looksEmbedded(next)) return false;
    // It may be something else, so its numbers must agree as well.
    walk.plainly(oldValue, nextValue, path);
  }

  // Equal to 1 - cosine, and exact where that is tiny.
  const distance =
    normOf(old.map((x, at) => x / oldNorm - (next[at] as number) / nextNorm)) ** 2 / 2;
  walk.measure('cosine', distance, path);
  if (distance > 1 - minCosine)
    walk.differ(path, old, next, `their cosine is ${Number((1 - distance).toFixed(9))}`);
  const stretch = Math.abs(oldNorm - nextNorm) / Math.max(oldNorm, nextNorm);
  if (stretch > Math.min(10 * tolerance, MAX_STRETCH)) {
    const lengths = [oldNorm, nextNorm].map((norm) => Number(norm.toPrecision(6))).join(' and ');
    walk.differ(path, old, next, `their lengths are ${lengths}, ${rounded(100 * stretch)}% apart`);
  }
  return true;
};

/** A list of integers is token ids or the like. */
function vectorOf(value: Value, isPacked: boolean): number[] | undefined {
  if (value instanceof Uint8Array) return isPacked ? floatsIn(value, 'float32') : undefined;
  return isNumbers(value) && value.length > 1 && value.some((item) => typeof item === 'number')
    ? value.map(Number)
    : undefined;
}

const normOf = (vector: number[]): number => Math.sqrt(vector.reduce((sum, x) => sum + x * x, 0));

const looksEmbedded = (vector: number[]): boolean =>
  vector.length >= LEAST_INFERRED_SIZE &&
  Math.abs(normOf(vector) - 1) < 1e-3 &&
  vector.some((x) => x < 0);
