/** What the model expects after one row's tokens. */
export interface Scores {
  /** A strategy may change them. */
  logits: Float32Array;
  /** The log of the sum of their exponentials, where the graph has worked it out. */
  logTotal?: number;
  /** The highest of each block of them, where the graph has worked that out. A ban leaves them true as bounds. */
  ceilings?: Float32Array;
}

/** A row of the next step: one of this step's rows, and a token to go after it. */
export interface Choice {
  row: number;
  token: number;
}

/** Decides how one prompt goes on. It starts with one row, and knows nothing of the cache. */
export interface Strategy {
  /** The most rows that it ever has. */
  readonly width: number;
  /** Whether it has one row, and takes the best token. */
  readonly isGreedy: boolean;
  /** Takes the scores of each row, and gives the next rows, or none once it has finished. */
  choose(scores: readonly Scores[]): Choice[];
}

/** A strategy, with what it has found. */
export interface Search extends Strategy {
  /** The new tokens of each text that it answers with, the best first, as far as they are settled. */
  readonly texts: readonly (readonly number[])[];
}
