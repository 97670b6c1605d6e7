import { expect } from 'vitest';

export function largestDifference(a, b) {
  return a.length === b.length
    ? a.reduce((most, value, index) => Math.max(most, Math.abs(value - b[index])), 0)
    : Infinity;
}

export function cosine(a, b) {
  return (
    a.reduce((sum, value, index) => sum + value * b[index], 0) / Math.hypot(...a) / Math.hypot(...b)
  );
}

/** An object's entries in the order of its JSON text, which `JSON.parse` loses for numeric keys. */
export function orderedScores(text) {
  return [...String(text).matchAll(/"([^"]+)": ([\d.e-]+)/g)].map(([, label, score]) => [
    label,
    Number(score),
  ]);
}

/** For `toEqual`: the same in everything, except that each `score` may be this far off. */
export function withScoresWithin(tolerance, expected) {
  if (Array.isArray(expected)) return expected.map((item) => withScoresWithin(tolerance, item));
  return { ...expected, score: expect.closeTo(expected.score, -Math.log10(2 * tolerance)) };
}

/** For `toEqual`: the same in everything, except that each number may be this far off. */
export function withNumbersWithin(tolerance, expected) {
  if (typeof expected === 'number') return expect.closeTo(expected, -Math.log10(2 * tolerance));
  if (Array.isArray(expected)) return expected.map((item) => withNumbersWithin(tolerance, item));
  if (typeof expected !== 'object' || expected === null) return expected;
  return Object.fromEntries(
    Object.entries(expected).map(([key, value]) => [key, withNumbersWithin(tolerance, value)]),
  );
}
