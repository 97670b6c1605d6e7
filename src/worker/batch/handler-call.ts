import type { BatchState } from '../../sdk/handler/batch-state.js';
import { Deadline } from '../../sdk/handler/deadline.js';
import { cannotExplain, PredictionException } from '../../sdk/handler/errors.js';
import type { RequestKind } from '../../sdk/handler/request-kind.js';
import { checkResults } from '../../sdk/handler/results.js';
import { isStream, STILL_WORKING } from '../../sdk/handler/stream-result.js';
import { MetricsStore } from '../../sdk/metrics/store.js';
import { failureOf, logThrown } from '../replies/failure.js';
import type { Slot } from '../replies/slot.js';
import { HandlerStream } from './handler-stream.js';
import type { LoadedModel } from './loaded-model.js';

/** One call of the handler. It puts what the handler gives, however it gives it, into slots. */
export class HandlerCall {
  readonly metrics: MetricsStore;

  private readonly state: BatchState & { deadline: Deadline };
  private streams: HandlerStream[] = [];
  private afterStreams: ((failed: boolean) => void)[] | undefined;

  /** @param flush Sends what the slots hold, and resolves when the socket has taken it. */
  constructor(
    private readonly model: LoadedModel,
    private readonly kind: RequestKind,
    private readonly slots: readonly Slot[],
    private readonly flush: (message?: string) => Promise<void>,
  ) {
    const { modelName, idle } = model.context;
    const requestIds = slots.map((slot) => slot.id);
    this.metrics = new MetricsStore(requestIds, modelName, idle.metrics.definitions);
    this.state = {
      deadline: new Deadline(model.watchdog.clock),
      requestIds,
      processors: slots.map((slot) => slot.processor),
      metrics: this.metrics,
      stoppingCriteria: idle.stoppingCriteria,
      enveloped: model.envelope !== undefined,
      afterStreams: (callback) => void (this.afterStreams ??= []).push(callback),
      sendChunks: (chunks, message, code) => {
        for (const { idx, id, chunk } of chunks) {
          // The id decides: code left over from a failed batch must not reach this one's clients.
          const slot = slots[idx]?.id === id ? slots[idx] : slots.find((other) => other.id === id);
          if (!slot)
            throw new RangeError(`The request ${String(id)} is not in the batch being handled`);
          this.deliver(slot, code === 200 ? chunk : new PredictionException(message, code));
        }
        return flush(message);
      },
    };
  }

  /** Whether it gave generators that have not been closed yet. */
  get hasStreams(): boolean {
    return this.streams.length > 0;
  }

  /** Never rejects. */
  run(): Promise<void> {
    const { model, state, slots } = this;
    return model.scope.run(state, async () => {
      const context = model.context.forBatch(state);
      const end = context.workObserver.begin('call', { metrics: this.metrics });
      try {
        const data = slots.map((slot) => ((slot.due = false), slot.data));
        const results = await model.watchdog.wait(state.deadline, () =>
          model.entryPoint.handle(data, context),
        );
        if (isStream(results)) {
          this.streams.push(new HandlerStream(results, slots, true));
        } else {
          checkResults(results, slots.length);
          if (!results.some(isStream)) this.checkKind();
          slots.forEach((slot, idx) => this.settle(slot, results[idx], idx));
        }
        end?.(false);
        this.reportIfOver(false);
      } catch (thrown) {
        this.fail(slots, thrown);
        end?.(true);
        this.reportIfOver(true);
      }
    });
  }

  /** Runs each stream to its end, at its own pace, and sends its chunks as they come. */
  async drain(): Promise<void> {
    await Promise.all(
      this.streams.map(async (stream) => {
        while (stream.open) {
          await this.advance(stream);
          await this.flush();
        }
        this.close(stream);
      }),
    );
    this.streams = [];
    this.reportIfOver(false);
  }

  /** Takes one chunk from every stream. */
  async step(): Promise<void> {
    // What an earlier deadline did not fail has time again.
    if (this.state.deadline.msLeft <= 0)
      this.state.deadline = new Deadline(this.model.watchdog.clock);
    await Promise.all(this.streams.filter(({ open }) => open).map((one) => this.advance(one)));
  }

  closeFinished(): void {
    for (const stream of this.streams) if (!stream.open) this.close(stream);
    this.streams = this.streams.filter(({ open }) => open);
    this.reportIfOver(false);
  }

  private reportIfOver(failed: boolean): void {
    if (!this.afterStreams || this.hasStreams) return;
    for (const callback of this.afterStreams.splice(0)) callback(failed);
  }

  private settle(slot: Slot, result: unknown, idx: number): void {
    try {
      if (result instanceof PredictionException) throw result;
      if (isStream(result)) return void this.streams.push(new HandlerStream(result, [slot], false));
      const criterion = this.state.stoppingCriteria?.[idx] ?? slot.criterion;
      const stop: unknown = criterion?.(result as never);
      if (stop instanceof Promise) throw new TypeError('A stopping criterion must not be async');
      if (stop === undefined || stop === null) return slot.result(result);
      slot.chunk(result);
      if (stop) slot.end();
      else Object.assign(slot, { due: true, data: {}, criterion });
    } catch (thrown) {
      this.fail([slot], thrown);
    }
  }

  /** Moves one value from a generator to its slots. A returned value is a last chunk. */
  private advance(stream: HandlerStream): Promise<void> {
    const { slots, yieldsRows } = stream;
    return this.model.scope.run(this.state, async () => {
      try {
        const { done, value } = await this.model.watchdog.wait(this.state.deadline, () =>
          stream.next(),
        );
        this.checkKind();
        if (value === STILL_WORKING) {
          for (const slot of slots) slot.stillWorking();
        } else if (value !== undefined) {
          const row = yieldsRows ? value : [value];
          checkResults(row, slots.length);
          // What a request's generator returns without having yielded is a plain result.
          if (done && !yieldsRows && !(value instanceof PredictionException))
            slots[0]?.result(value);
          else slots.forEach((slot, idx) => this.deliver(slot, row[idx]));
        }
        if (done) for (const slot of slots) slot.end();
      } catch (thrown) {
        this.fail(slots, thrown);
      }
    });
  }

  /** No reply waits for this. */
  private close(stream: HandlerStream): void {
    this.model.scope
      .run(this.state, () => stream.close())
      .catch((thrown: unknown) => logThrown('A stream failed while it was being closed:', thrown));
  }

  private deliver(slot: Slot, chunk: unknown): void {
    if (chunk instanceof PredictionException) this.fail([slot], chunk);
    else slot.chunk(chunk);
  }

  private fail(slots: readonly Slot[], thrown: unknown): void {
    const failure = failureOf(thrown, this.model.settings.errorDetail);
    for (const slot of slots) slot.fail(failure);
  }

  /** @throws if it was asked to explain and never looked at that header, so that its output is predictions */
  private checkKind(): void {
    if (this.kind === 'explain' && !this.slots.some(({ processor }) => processor.sawExplain))
      throw cannotExplain();
  }
}
