// `export` proves a generator by listening here. Without a listener, nothing is published.

import { channel } from 'node:diagnostics_channel';

/** The model's scores after one row's tokens, before any setting has changed them. */
export interface ScoredStep {
  /** The encoder's input, or a causal model's prompt. */
  prompt: readonly number[];
  /** The row's tokens after the prompt, or after the decoder's start token. */
  generated: readonly number[];
  /** Valid only while the listener runs. */
  logits: Float32Array;
}

export const scoredSteps = channel('torchserve-node:scored-step');
