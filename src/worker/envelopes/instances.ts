// Spreads a request over one slot per instance, and gathers their results again.

import type { StoppingCriterion } from '../../sdk/handler/batch-state.js';
import { messageOf, PredictionException } from '../../sdk/handler/errors.js';
import type { RequestProcessor } from '../../sdk/handler/request-processor.js';
import type { Exchange } from '../replies/exchange.js';
import { failureOf, UNSUPPORTED_OUTPUT, type Failure } from '../replies/failure.js';
import type { Slot } from '../replies/slot.js';
import { badEnvelope, type Opened } from './envelope.js';

/** Each instance costs far more memory than the two bytes that it can take in a request. */
const MAX_INSTANCES = 100_000;

export function slotsFor({ instances, wrap }: Opened, exchange: Exchange): Slot[] {
  if (!wrap) {
    exchange.data = instances[0];
    return [exchange];
  }
  if (instances.length > MAX_INSTANCES)
    throw badEnvelope(`it has more than ${MAX_INSTANCES} instances`);

  const results = new Array<unknown>(instances.length);
  let missing = instances.length;
  const finishIfComplete = (): void => {
    if (missing > 0) return;
    try {
      exchange.result(wrap(results));
    } catch (error) {
      if (error instanceof PredictionException) return exchange.fail(failureOf(error, 'none'));
      console.error(`The envelope cannot hold the result: ${messageOf(error)}`);
      exchange.fail(UNSUPPORTED_OUTPUT);
    }
  };
  finishIfComplete();
  return instances.map(
    (instance, position) =>
      new InstanceSlot(instance, exchange, (result) => {
        results[position] = result;
        missing--;
        finishIfComplete();
      }),
  );
}

/** An envelope is one document, so a stream becomes one value: its text, bytes, or list of chunks. */
class InstanceSlot implements Slot {
  due = true;
  criterion: StoppingCriterion | undefined;

  private chunks: unknown[] | undefined;
  private done = false;

  constructor(
    public data: unknown,
    private readonly exchange: Exchange,
    private readonly onResult: (result: unknown) => void,
  ) {}

  get id(): string {
    return this.exchange.id;
  }

  get processor(): RequestProcessor {
    return this.exchange.processor;
  }

  get open(): boolean {
    return !this.done && this.exchange.open;
  }

  result(value: unknown): void {
    if (!this.chunks) return this.settle(value);
    this.chunk(value);
    this.end();
  }

  chunk(value: unknown): void {
    this.chunks ??= [];
    if (this.open && value !== undefined) this.chunks.push(this.exchange.reserve(value));
  }

  stillWorking(): void {
    this.exchange.stillWorking();
  }

  end(): void {
    const chunks = this.chunks ?? [];
    if (chunks.every((chunk) => typeof chunk === 'string')) this.settle(chunks.join(''));
    else
      this.settle(chunks.every((chunk) => Buffer.isBuffer(chunk)) ? Buffer.concat(chunks) : chunks);
  }

  fail(failure: Failure): void {
    if (this.open) this.exchange.fail(failure);
  }

  private settle(result: unknown): void {
    if (!this.open) return;
    this.done = true;
    this.onResult(result);
  }
}
