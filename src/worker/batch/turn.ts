import type { End } from '../../sdk/handler/observer.js';
import type { RequestKind } from '../../sdk/handler/request-kind.js';
import { takeLines } from '../../sdk/metrics/emit.js';
import { MetricsStore } from '../../sdk/metrics/store.js';
import type { Exchange } from '../replies/exchange.js';
import { BatchReplies, type Frame, type Mode } from '../replies/reply-rules.js';
import type { Slot } from '../replies/slot.js';
import { HandlerCall } from './handler-call.js';
import type { LoadedModel } from './loaded-model.js';

/** The service's way out. */
export interface Output {
  /** Resolves when the frame has left this process. Never rejects. */
  send(frame: Frame): Promise<void>;
  writeMetrics(lines: string): void;
}

/** The work on one predict message: its handler calls, its frames and its metrics. */
export class Turn {
  private readonly replies: BatchReplies;
  private readonly stores: MetricsStore[] = [];
  private readonly metrics: MetricsStore;
  private readonly end: End | undefined;
  private sending: Promise<void> | undefined;

  constructor(
    private readonly model: LoadedModel,
    private readonly batch: readonly Exchange[],
    private readonly mode: Mode,
    private readonly output: Output,
  ) {
    this.replies = new BatchReplies(batch, mode, model.settings);
    const { modelName, idle, workObserver } = model.context;
    const requestIds = batch.map(({ id }) => id);
    this.metrics = new MetricsStore(requestIds, modelName, idle.metrics.definitions);
    this.end = workObserver.begin('batch', { size: batch.length, metrics: this.metrics });
  }

  async call(kind: RequestKind, slots: readonly Slot[]): Promise<HandlerCall> {
    const call = new HandlerCall(this.model, kind, slots, (message) => this.flush(message));
    this.stores.push(call.metrics);
    await call.run();
    return call;
  }

  /** Sends the chunks that may go, and waits until the socket has taken all that was sent. */
  async flush(message?: string): Promise<void> {
    if (this.mode !== 'continuous') this.sendNextFrame(message);
    await this.sending;
    // A generator that never waits for anything must not keep the socket from being read.
    await new Promise(setImmediate);
  }

  /** Sends the last frame, and then the metrics. */
  finish(): void {
    const answeredAt = performance.now();
    this.sendNextFrame();
    this.model.scope.leave(this.model.watchdog.hasStrays);
    this.end?.(this.replies.failed || this.batch.every(({ failure }) => failure), answeredAt);
    this.stores.push(this.metrics);
    emitNowAndLater(this.stores, this.output);
  }

  private sendNextFrame(message?: string): void {
    const frame = this.replies.nextFrame(message);
    if (!frame) return;
    this.sending = this.output.send(frame);
    if (!this.replies.finished) this.model.watchdog.clock.restart();
  }
}

/** A timer, or a stream under continuous batching, can record a metric after its batch. */
export function emitNowAndLater(stores: readonly MetricsStore[], output: Output): void {
  const lines = stores.map(takeLines).join('');
  if (lines) output.writeMetrics(lines);
  for (const store of stores) {
    store.onFirstMetric ??= () => void setImmediate(emitNowAndLater, [store], output);
  }
}
