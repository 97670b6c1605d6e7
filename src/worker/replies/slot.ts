import type { StoppingCriterion } from '../../sdk/handler/batch-state.js';
import type { RequestProcessor } from '../../sdk/handler/request-processor.js';
import type { Failure } from './failure.js';

/**
 * Where the output for one entry of the handler's `data` goes: a request, or under an envelope
 * one of its instances. Once a slot is no longer open, it ignores everything.
 */
export interface Slot {
  readonly id: string;
  readonly processor: RequestProcessor;
  readonly open: boolean;
  /** The whole answer, or after chunks the last of them. */
  result(value: unknown): void;
  chunk(value: unknown): void;
  /** Ends a stream. */
  end(): void;
  fail(failure: Failure): void;
}

/** One entry of the handler's `data`. */
export interface Item {
  data: unknown;
  /** For a repeated entry, the criterion that asked for it. */
  criterion?: StoppingCriterion;
  slot: Slot;
}
