import type { InferenceRequest } from '../../../protocol/messages.js';
import type { RequestKind } from '../../sdk/handler/stages.js';
import { admit } from './admit.js';
import { Exchange } from '../replies/exchange.js';
import type { LoadedModel } from './handler-call.js';
import { callerOf } from '../replies/caller.js';
import type { Mode } from '../replies/reply-rules.js';
import type { Item } from '../replies/slot.js';
import type { Source } from './source.js';
import { Turn, type Output } from './turn.js';
import { Unfinished, type Admitted } from './unfinished.js';

/** A handler sees one kind per call. Predictions go last, since they may stream for long. */
const KINDS: readonly RequestKind[] = ['describe', 'explain', 'predict'];

const GRACE_MS = 2000;

/** Turns predict messages into reply frames, for one loaded model. */
export class Service {
  private readonly decodesBodies = (process.env.TS_DECODE_INPUT_REQUEST ?? 'true') === 'true';
  private readonly unfinished = new Unfinished();

  constructor(
    private readonly model: LoadedModel,
    readonly mode: Mode,
    private readonly output: Output,
  ) {}

  /** The requests that the running code works for. */
  get currentRequestIds(): readonly string[] | undefined {
    return this.model.scope.current()?.requestIds ?? undefined;
  }

  /**
   * An exception escaped from a callback. The call that was waiting for that callback would wait for
   * ever, and the worker with it; so it is failed, unless it ends by itself soon.
   */
  onUncaught(thrown: unknown): void {
    const abort = this.model.scope.current()?.abort;
    if (abort) setTimeout(abort, GRACE_MS, thrown).unref();
  }

  /** Resolves once the message is answered. Only in async mode may calls overlap. */
  predict(requests: readonly InferenceRequest[]): Promise<void> {
    return this.mode === 'continuous' ? this.takeOneStep(requests) : this.runToEnd(requests);
  }

  private async runToEnd(requests: readonly InferenceRequest[]): Promise<void> {
    const batch = requests.map((request) => this.exchangeFor(request));
    const turn = new Turn(this.model, batch, this.mode, this.output);
    const admitted = batch.map((exchange) => ({ exchange, items: this.admit(exchange) }));
    for (const kind of KINDS) {
      let items = itemsOfKind(admitted, kind);
      while (items.length > 0) {
        const { sources, unfinished } = await turn.call(kind, items);
        if (sources.length + unfinished.length === 0) break;
        await Promise.all([turn.flush(), ...sources.map((source) => drain(source, turn))]);
        items = unfinished.filter((item) => item.slot.open);
      }
    }
    turn.finish();
  }

  /** Continuous batching: the frontend sends every unfinished request again for each frame. */
  private async takeOneStep(requests: readonly InferenceRequest[]): Promise<void> {
    const { unfinished } = this;
    const admitted = unfinished.resume(requests, (request) => {
      const exchange = this.exchangeFor(request);
      return { exchange, items: this.admit(exchange) };
    });
    const turn = new Turn(
      this.model,
      admitted.map(({ exchange }) => exchange),
      this.mode,
      this.output,
    );
    for (const kind of KINDS) {
      const items = itemsOfKind(admitted, kind);
      if (items.length > 0) unfinished.add(await turn.call(kind, items));
    }
    await unfinished.step();
    turn.finish();
    unfinished.pause();
  }

  private exchangeFor(request: InferenceRequest): Exchange {
    const { context, settings } = this.model;
    return new Exchange(request, callerOf(context, request), settings);
  }

  private admit(exchange: Exchange): Item[] {
    return admit(exchange, this.model, this.decodesBodies);
  }
}

function itemsOfKind(admitted: Admitted[], kind: RequestKind): Item[] {
  const items: Item[] = [];
  for (const request of admitted) {
    if (request.exchange.kind === kind) for (const item of request.items) items.push(item);
  }
  return items;
}

async function drain(source: Source, turn: Turn): Promise<void> {
  while (source.open) {
    await source.step();
    await turn.flush();
  }
  source.close();
}
