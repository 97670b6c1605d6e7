import { iteratorOf, type Stream } from '../../sdk/handler/stream-result.js';
import type { Slot } from '../replies/slot.js';

/** A generator from the handler, and the slots that it feeds. */
export class HandlerStream {
  private readonly iterator: ReturnType<typeof iteratorOf>;
  private done = false;

  /** @param yieldsRows Whether each value is an array with one chunk per slot. */
  constructor(
    stream: Stream,
    readonly slots: readonly Slot[],
    readonly yieldsRows: boolean,
  ) {
    this.iterator = iteratorOf(stream);
  }

  get open(): boolean {
    return !this.done && this.slots.some((slot) => slot.open);
  }

  async next(): Promise<IteratorResult<unknown, unknown>> {
    const result = await this.iterator.next();
    this.done = result.done ?? false;
    return result;
  }

  /** Runs the generator's `finally` blocks, unless it has ended by itself. */
  async close(): Promise<void> {
    if (this.done) return;
    this.done = true;
    await this.iterator.return?.();
  }
}
