// What the two sides tell of their work beneath an answer.

import { readFileSync } from 'node:fs';

export interface Values {
  dims: number[];
  data: Float32Array;
}

/** One run of a graph in the worker. */
export interface GraphRun {
  fed: Record<string, Values>;
}

/** One row that a generator scored in the worker. */
export interface WorkerStep {
  prompt: number[];
  generated: number[];
  /** Some of the next token's. */
  logits: Float32Array;
  /** The best token's lead. */
  margin: number;
}

/** A generator has only steps, and any other model only runs. */
export interface Work {
  runs: GraphRun[];
  steps: WorkerStep[];
}

/** A file of float32 values. */
export interface Stored {
  dims: number[];
  path: string;
}

/** How an output of the graph compares with the source's, given the source's own input. */
export type RawCheck =
  { output: string; difference: number; tolerance: number } | { fault: string };

/** One generation in Python. */
export interface Steps {
  prompt: number[];
  beams: number;
  /** How many steps it took. */
  length: number;
  /** Step by step. `isClose` marks a beam that only just went on. */
  rows: { generated: number[]; logits: number[]; isClose: boolean }[];
  tolerance: number;
  /** The first step at which rounding could choose another token, beam or end. */
  firstTie: number | null;
  /** Whether rounding could change which texts a search finishes, their order, or when it ends. */
  mayEndOtherwise: boolean;
}

/** One call of Python's model or pipeline. */
export interface PythonCall {
  result?: unknown;
  /** For each run of the model. */
  fed?: Record<string, Stored>[];
  raw: RawCheck[];
  steps?: Steps;
  /** The windows of a recording. */
  parts?: PythonCall[];
  /** Whether its input depends on the answer to the call before it. */
  follows?: boolean;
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
