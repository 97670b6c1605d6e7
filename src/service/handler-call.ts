import type { Settings } from '../archive/settings.js';
import type { BatchState } from '../handler/batch-state.js';
import type { Context } from '../handler/context.js';
import { cannotExplain, PredictionException } from '../handler/errors.js';
import { checkResults } from '../handler/results.js';
import type { RequestKind } from '../handler/stages.js';
import { isStream } from '../handler/stream-result.js';
import { MetricsStore } from '../metrics/store.js';
import type { BatchScope } from './batch-scope.js';
import type { EntryPoint } from './entry-point.js';
import type { Envelope } from './envelopes/envelope.js';
import { failureOf, type Failure } from './failure.js';
import type { Item, Slot } from './slot.js';
import { deliverChunk, Source, type Origin } from './source.js';

export interface LoadedModel {
  entryPoint: EntryPoint;
  context: Context;
  settings: Settings;
  scope: BatchScope;
  envelope: Envelope | undefined;
}

/** One call of the handler. It puts what the handler gives, however it gives it, into slots. */
export class HandlerCall implements Origin {
  readonly metrics: MetricsStore;
  /** Streams that still have to be stepped. */
  readonly sources: Source[] = [];
  /** Requests whose stopping criterion asks for another call. */
  readonly unfinished: Item[] = [];

  private readonly state: BatchState;
  private readonly slots: Slot[];

  /** @param flush Sends what the slots hold, and resolves when the socket has taken it. */
  constructor(
    private readonly model: LoadedModel,
    private readonly kind: RequestKind,
    private readonly items: readonly Item[],
    flush: (message: string) => Promise<void>,
  ) {
    const { modelName, idle } = model.context;
    this.slots = items.map((item) => item.slot);
    const requestIds = this.slots.map((slot) => slot.id);
    this.metrics = new MetricsStore(requestIds, modelName, idle.metrics.definitions);
    this.state = {
      requestIds,
      processors: this.slots.map((slot) => slot.processor),
      metrics: this.metrics,
      stoppingCriteria: idle.stoppingCriteria,
      enveloped: model.envelope !== undefined,
      sendChunks: (chunks, message, code) => {
        for (const [idx, chunk] of chunks) {
          const slot = this.slots[idx];
          if (!slot) throw new RangeError(`There is no request at index ${idx} to send a chunk to`);
          deliverChunk(slot, code === 200 ? chunk : new PredictionException(message, code), this);
        }
        return flush(message);
      },
    };
  }

  inScope<Result>(work: () => Result): Result {
    return this.model.scope.run(this.state, work);
  }

  failureOf(thrown: unknown): Failure {
    return failureOf(thrown, this.model.settings.errorDetail);
  }

  /** Never rejects. */
  run(): Promise<void> {
    return this.inScope(async () => {
      try {
        const data = this.items.map((item) => item.data);
        const results = await this.model.entryPoint.handle(
          data,
          this.model.context.forBatch(this.state),
        );
        if (isStream(results)) {
          this.sources.push(new Source(results, this.slots, true, this));
          return;
        }
        checkResults(results, data.length);
        // A handler that never looked at the header has answered with predictions.
        if (
          this.kind === 'explain' &&
          !results.some(isStream) &&
          !this.slots.some(({ processor }) => processor.sawExplain)
        )
          throw cannotExplain();
        this.slots.forEach((slot, idx) => this.settle(slot, results[idx], idx));
      } catch (thrown) {
        const failure = this.failureOf(thrown);
        for (const slot of this.slots) slot.fail(failure);
      }
    });
  }

  private settle(slot: Slot, result: unknown, idx: number): void {
    try {
      if (result instanceof PredictionException) throw result;
      if (isStream(result)) {
        this.sources.push(new Source(result, [slot], false, this));
        return;
      }
      const stop: unknown = this.state.stoppingCriteria?.[idx]?.(result as never);
      if (stop instanceof Promise) throw new TypeError('A stopping criterion must not be async');
      if (stop === undefined || stop === null) return slot.result(result);
      slot.chunk(result);
      if (stop) slot.end();
      else this.unfinished.push({ data: {}, slot });
    } catch (thrown) {
      slot.fail(this.failureOf(thrown));
    }
  }
}
