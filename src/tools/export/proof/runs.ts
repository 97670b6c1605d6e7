// What the two sides tell of their work beneath an answer.

import { readFileSync } from 'node:fs';

export interface Values {
  dims: number[];
  data: Float32Array;
}

/** One run of a graph in the worker. */
export interface GraphRun {
  /** Without a decoder's cache. */
  fed: Record<string, Values>;
  /** False for a decoder's run that reads only what it has generated. */
  readsInput: boolean;
  /** For each row of a decoder's run: some of the next token's logits, and the best one's lead. */
  steps: { logits: Float32Array; margin: number }[];
}

/** A file of float32 values. */
export interface Stored {
  dims: number[];
  path: string;
}

/** How an output of the graph compares with the source's, given the source's own input. */
export type RawCheck =
  { output: string; difference: number; tolerance: number } | { fault: string };

export interface Steps {
  tokens: number[];
  logits: number[][];
  tolerance: number;
  /** The first step at which rounding could choose another token. */
  firstTie: number | null;
}

/** One call of Python's model or pipeline. */
export interface PythonCall {
  result?: unknown;
  /** For each run of the model. */
  fed?: Record<string, Stored>[];
  raw: RawCheck[];
  steps?: Steps;
}

export function readStored({ dims, path }: Stored): Values {
  return { dims, data: new Float32Array(Uint8Array.from(readFileSync(path)).buffer) };
}

/** Infinity where only one of two values is a number. */
export function largestGap(ours: ArrayLike<number>, theirs: ArrayLike<number>): number {
  let largest = ours.length === theirs.length ? 0 : Infinity;
  for (let at = 0; at < ours.length; at++) {
    const gap = Math.abs(finite(ours[at]) - finite(theirs[at]));
    if (!(gap <= largest)) largest = Number.isNaN(gap) ? Infinity : gap;
  }
  return largest;
}

/** JSON has no infinity, so Python sends the largest float32 for it. */
const FLOAT32_MAX = 3.4028234663852886e38;
const finite = (value = NaN): number => Math.min(Math.max(value, -FLOAT32_MAX), FLOAT32_MAX);

export const brief = (size: number): string => (size === 0 ? '0' : size.toExponential(1));
