import type { StoppingCriterion } from '../../sdk/handler/batch-state.js';
import type { RequestProcessor } from '../../sdk/handler/request-processor.js';
import type { Failure } from './failure.js';

/**
 * One entry of the handler's `data`, and where its output goes: a request, or under an envelope
 * one of its instances. Once a slot is no longer open, it ignores everything.
 */
export interface Slot {
  readonly id: string;
  readonly processor: RequestProcessor;
  readonly open: boolean;
  data: unknown;
  /** Whether the handler is still to be called with it: at first, and whenever `criterion` asks for more. */
  due: boolean;
  criterion: StoppingCriterion | undefined;
  /** The whole answer, or after chunks the last of them. */
  result(value: unknown): void;
  chunk(value: unknown): void;
  /** There is nothing to send yet. */
  stillWorking(): void;
  /** Ends a stream. */
  end(): void;
  fail(failure: Failure): void;
}
