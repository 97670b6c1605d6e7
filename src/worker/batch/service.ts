import type { InferenceRequest } from '../../../protocol/messages.js';
import type { BatchState } from '../../sdk/handler/batch-state.js';
import { Deadline } from '../../sdk/handler/deadline.js';
import { collectGarbage } from '../../sdk/handler/garbage.js';
import type { RequestKind } from '../../sdk/handler/request-kind.js';
import { callerOf } from '../replies/caller.js';
import { Exchange } from '../replies/exchange.js';
import { failureOf } from '../replies/failure.js';
import type { Mode } from '../replies/reply-rules.js';
import type { Slot } from '../replies/slot.js';
import { admit } from './admit.js';
import { ContinuingRequests } from './continuing-requests.js';
import { DescriptionLoop } from './description-loop.js';
import type { LoadedModel } from './loaded-model.js';
import { Turn, type Output } from './turn.js';

/** A handler sees one kind per call. Predictions go last, since they may stream for long. */
const KINDS: readonly RequestKind[] = ['describe', 'explain', 'predict'];

const FEW_OBJECTS = 2 ** 17;

/** Turns predict messages into reply frames, for one loaded model. */
export class Service {
  private readonly decodesBodies = (process.env.TS_DECODE_INPUT_REQUEST ?? 'true') === 'true';
  private readonly continuing = new ContinuingRequests();
  private readonly descriptionLoop = new DescriptionLoop();
  private readonly isWatched: boolean;

  constructor(
    private readonly model: LoadedModel,
    readonly mode: Mode,
    private readonly output: Output,
  ) {
    this.isWatched = model.context.workObserver.watches('request');
  }

  /** What the running code works for. */
  get currentBatch(): BatchState | undefined {
    return this.model.scope.current();
  }

  /** An exception escaped from a callback. A call or a stream that waits for that callback would wait for ever. */
  onUncaught(thrown: unknown): void {
    const deadline = this.model.scope.current()?.deadline;
    if (deadline) this.model.watchdog.suspect(deadline, thrown);
  }

  /** Resolves once the message is answered. Only in async mode may calls overlap. */
  predict(requests: readonly InferenceRequest[]): Promise<void> {
    this.model.watchdog.clock.restart();
    return this.mode === 'continuous' ? this.takeOneStep(requests) : this.runToEnd(requests);
  }

  private async runToEnd(requests: readonly InferenceRequest[]): Promise<void> {
    const batch = requests.map((request) => this.exchangeFor(request));
    const turn = new Turn(this.model, batch, this.mode, this.output);
    // Bodies that decode to many objects would fill the heap together, so they go last, one at a time.
    const heavy = batch.filter((exchange) => !this.admitIfLight(exchange));
    await this.callAll(turn, batch);
    for (const exchange of heavy) {
      if (this.model.watchdog.isOver)
        exchange.fail(failureOf(new Deadline(this.model.watchdog.clock).failure(), 'none'));
      else await this.callAll(turn, [this.admitHeavy(exchange)]);
      [exchange.data, exchange.slots] = [undefined, []];
    }
    turn.finish();
  }

  private async callAll(turn: Turn, batch: readonly Exchange[]): Promise<void> {
    for (const kind of KINDS) {
      for (let slots = dueSlots(batch, kind); slots.length > 0; slots = dueSlots(batch, kind)) {
        const call = await turn.call(kind, slots);
        if (!call.hasStreams && !slots.some(({ due }) => due)) break;
        await Promise.all([turn.flush(), call.drain()]);
      }
    }
  }

  /** Continuous batching: the frontend sends every unfinished request again for each frame. */
  private async takeOneStep(requests: readonly InferenceRequest[]): Promise<void> {
    const { continuing, descriptionLoop } = this;
    if (descriptionLoop.isRepeat(requests)) return descriptionLoop.idle(this.output);
    const batch = continuing.resume(requests, (request) => {
      const exchange = this.exchangeFor(request);
      return this.admitIfLight(exchange) ? exchange : this.admitHeavy(exchange);
    });
    const turn = new Turn(this.model, batch, this.mode, this.output);
    for (const kind of KINDS) {
      const slots = dueSlots(batch, kind);
      if (slots.length > 0) continuing.add(await turn.call(kind, slots));
    }
    // If new requests have used up the time, the running ones lose this step and no more.
    if (!this.model.watchdog.isOver) await continuing.step();
    turn.finish();
    continuing.pause();
  }

  private exchangeFor(request: InferenceRequest): Exchange {
    const { context, settings } = this.model;
    const errorShape = context.errorShapeOf?.(request.headers.get('url_path') ?? '');
    const exchange = new Exchange(request, callerOf(context, request), settings, errorShape);
    if (this.isWatched && exchange.kind !== 'describe') {
      const { modelName, workObserver } = context;
      exchange.onOver = workObserver.begin('request', { modelName, request: exchange });
    }
    return exchange;
  }

  private admitIfLight(exchange: Exchange): boolean {
    return admit(exchange, this.model, this.decodesBodies, FEW_OBJECTS);
  }

  private admitHeavy(exchange: Exchange): Exchange {
    collectGarbage();
    admit(exchange, this.model, this.decodesBodies);
    return exchange;
  }
}

function dueSlots(batch: readonly Exchange[], kind: RequestKind): Slot[] {
  const slots: Slot[] = [];
  for (const exchange of batch) {
    if (exchange.kind !== kind || exchange.held) continue;
    for (const slot of exchange.slots) if (slot.due && slot.open) slots.push(slot);
  }
  return slots;
}
