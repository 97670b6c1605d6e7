import { PredictionException } from '../../sdk/handler/errors.js';
import { checkResults } from '../../sdk/handler/results.js';
import { iteratorOf, type Stream } from '../../sdk/handler/stream-result.js';
import { logThrown, type Failure } from '../replies/failure.js';
import type { Slot } from '../replies/slot.js';

/** What a source needs from the handler call that made it. */
export interface Origin {
  inScope<Result>(work: () => Result): Result;
  failureOf(thrown: unknown): Failure;
  checkKind(): void;
}

/** A generator from the handler, and the slots that it feeds. */
export class Source {
  private readonly iterator: ReturnType<typeof iteratorOf>;
  private done = false;

  /** @param yieldsRows Whether each value is an array with one chunk per slot. */
  constructor(
    stream: Stream,
    private readonly slots: readonly Slot[],
    private readonly yieldsRows: boolean,
    private readonly origin: Origin,
  ) {
    this.iterator = iteratorOf(stream);
  }

  get open(): boolean {
    return !this.done && this.slots.some((slot) => slot.open);
  }

  /** Moves one value from the generator to its slots. A returned value is a last chunk. */
  step(): Promise<void> {
    return this.origin.inScope(async () => {
      try {
        const { done = false, value } = await this.iterator.next();
        this.done = done;
        this.origin.checkKind();
        // What a request's generator returns without having yielded is a plain result.
        if (
          done &&
          !this.yieldsRows &&
          value !== undefined &&
          !(value instanceof PredictionException)
        )
          this.slots[0]?.result(value);
        else if (value !== undefined) this.deliver(value);
        if (done) for (const slot of this.slots) slot.end();
      } catch (thrown) {
        const failure = this.origin.failureOf(thrown);
        for (const slot of this.slots) slot.fail(failure);
      }
    });
  }

  /** Runs the generator's `finally` blocks. No reply waits for them. */
  close(): void {
    if (this.done) return;
    this.done = true;
    this.origin
      .inScope(async () => this.iterator.return?.())
      .catch((thrown: unknown) => logThrown('A stream failed while it was being closed:', thrown));
  }

  private deliver(value: unknown): void {
    const row = this.yieldsRows ? value : [value];
    checkResults(row, this.slots.length);
    this.slots.forEach((slot, idx) => deliverChunk(slot, row[idx], this.origin));
  }
}

export function deliverChunk(slot: Slot, chunk: unknown, origin: Origin): void {
  if (chunk instanceof PredictionException) slot.fail(origin.failureOf(chunk));
  else slot.chunk(chunk);
}
