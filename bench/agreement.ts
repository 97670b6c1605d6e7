// No contender is timed before its answers are seen to be the others'.

import { isDeepStrictEqual } from 'node:util';

export function parsed<Value>(bodies: readonly Buffer[]): Value[] {
  return bodies.map((body) => JSON.parse(body.toString()) as Value);
}

export function checkSame(
  what: string,
  ours: readonly unknown[],
  theirs: readonly unknown[],
): void {
  const at = ours.findIndex((answer, index) => !isDeepStrictEqual(answer, theirs[index]));
  if (at < 0 && ours.length === theirs.length) return;
  const show = (answer: unknown): string => String(JSON.stringify(answer)).slice(0, 400);
  throw new Error(`${what}: answer ${at} differs:\n${show(ours[at])}\n${show(theirs[at])}`);
}

/**
 * For a peer that rounds or searches in its own way, and so may part from Python's tokens: this
 * shows that it has the same model and the same prompts.
 */
export function checkBeginnings(what: string, theirs: number[][], expected: number[][]): void {
  const alike = expected.filter((tokens, at) =>
    isDeepStrictEqual(tokens.slice(0, 2), theirs[at]?.slice(0, 2)),
  );
  if (2 * alike.length < expected.length)
    throw new Error(
      `${what}: only ${alike.length} of ${expected.length} answers begin as Python's do`,
    );
}

export function checkClose(what: string, ours: number[], theirs: number[], within: number): void {
  const gap = Math.max(...ours.map((value, at) => Math.abs(value - (theirs[at] ?? NaN))));
  if (!(gap <= within && ours.length === theirs.length))
    throw new Error(`${what}: the answers are up to ${gap} apart, and may be ${within}`);
}

/** For vectors of length 1, this is their cosine. */
export function dot(a: readonly number[], b: readonly number[] = []): number {
  return a.reduce((sum, value, at) => sum + value * (b[at] ?? NaN), 0);
}

export function checkEmbeddings(what: string, ours: number[][], theirs: number[][]): void {
  const cosines = ours.map((vector, at) => dot(vector, theirs[at]));
  checkClose(what, cosines, new Array<number>(theirs.length).fill(1), 1e-4);
}
