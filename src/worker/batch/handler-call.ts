import type { Settings } from '../../formats/model-dir/settings.js';
import type { BatchState } from '../../sdk/handler/batch-state.js';
import type { Context } from '../../sdk/handler/context.js';
import { cannotExplain, PredictionException } from '../../sdk/handler/errors.js';
import { checkResults } from '../../sdk/handler/results.js';
import type { RequestKind } from '../../sdk/handler/stages.js';
import { isStream } from '../../sdk/handler/stream-result.js';
import { MetricsStore } from '../../sdk/metrics/store.js';
import type { BatchScope } from './batch-scope.js';
import type { EntryPoint } from '../handler-code/entry-point.js';
import type { Envelope } from '../envelopes/envelope.js';
import { failureOf, type Failure } from '../replies/failure.js';
import type { Item, Slot } from '../replies/slot.js';
import { deliverChunk, Source, type Origin } from './source.js';

export interface LoadedModel {
  entryPoint: EntryPoint;
  context: Context;
  settings: Settings;
  scope: BatchScope;
  envelope: Envelope | undefined;
  /** Called as a message's work starts. What it returns is called once that has been answered. */
  meter?: () => (metrics: MetricsStore, requests: number) => void;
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
        for (const { idx, id, chunk } of chunks) {
          // The id decides: code left over from a failed batch must not reach this one's clients.
          const slot =
            this.slots[idx]?.id === id
              ? this.slots[idx]
              : this.slots.find((other) => other.id === id);
          if (!slot)
            throw new RangeError(`The request ${String(id)} is not in the batch being handled`);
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

  /** @throws if it was asked to explain and never looked at that header, so that its output is predictions */
  checkKind(): void {
    if (this.kind === 'explain' && !this.slots.some(({ processor }) => processor.sawExplain))
      throw cannotExplain();
  }

  /** Never rejects. */
  run(): Promise<void> {
    return this.inScope(async () => {
      try {
        const data = this.items.map((item) => item.data);
        const results = await new Promise((resolve, reject) => {
          this.state.abort = reject;
          Promise.resolve(
            this.model.entryPoint.handle(data, this.model.context.forBatch(this.state)),
          ).then(resolve, reject);
        });
        if (isStream(results)) {
          this.sources.push(new Source(results, this.slots, true, this));
          return;
        }
        checkResults(results, this.slots.length);
        if (!results.some(isStream)) this.checkKind();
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
      const criterion = this.state.stoppingCriteria?.[idx] ?? this.items[idx]?.criterion;
      const stop: unknown = criterion?.(result as never);
      if (stop instanceof Promise) throw new TypeError('A stopping criterion must not be async');
      if (stop === undefined || stop === null) return slot.result(result);
      slot.chunk(result);
      if (stop) slot.end();
      else this.unfinished.push({ data: {}, slot, criterion });
    } catch (thrown) {
      slot.fail(this.failureOf(thrown));
    }
  }
}
