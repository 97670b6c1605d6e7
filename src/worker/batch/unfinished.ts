// The requests that live from one message to the next under continuous batching.

import type { InferenceRequest } from '../../../protocol/messages.js';
import type { Exchange } from '../replies/exchange.js';
import type { HandlerCall } from './handler-call.js';
import type { Item } from '../replies/slot.js';
import type { Source } from './source.js';

/**
 * The frontend asks for the next step at once. When the last client has left it sends nothing at
 * all, so silence for this long means that.
 */
const SILENCE_MS = 10_000;

export interface Admitted {
  exchange: Exchange;
  items: Item[];
}

export class Unfinished {
  private readonly exchanges = new Map<string, Exchange>();
  private sources: Source[] = [];
  /** Entries that the handler wants to be called with again. */
  private repeats: Item[] = [];
  private silence: NodeJS.Timeout | undefined;

  /** Matches a message to the known requests. One that is missing from it has lost its client. */
  resume(
    requests: readonly InferenceRequest[],
    admit: (request: InferenceRequest) => Admitted,
  ): Admitted[] {
    clearTimeout(this.silence);
    const present = new Set(requests.map(({ id }) => id));
    for (const exchange of this.exchanges.values())
      if (!present.has(exchange.id)) exchange.abandon();
    this.dropFinished();

    const repeats = this.repeats.splice(0);
    return requests.map((request) => {
      const known = this.exchanges.get(request.id);
      if (known)
        return { exchange: known, items: repeats.filter(({ slot }) => slot.id === known.id) };
      const admitted = admit(request);
      this.exchanges.set(request.id, admitted.exchange);
      return admitted;
    });
  }

  add({ sources, unfinished }: HandlerCall): void {
    this.sources = this.sources.concat(sources);
    this.repeats = this.repeats.concat(unfinished);
  }

  /** Takes one chunk from every stream. */
  async step(): Promise<void> {
    await Promise.all(this.sources.filter(({ open }) => open).map((source) => source.step()));
  }

  /** The frame has gone out. */
  pause(): void {
    this.dropFinished();
    if (this.exchanges.size === 0) return;
    this.silence = setTimeout(() => {
      // Should one come back after all, it is told so instead of being left waiting.
      const message = `The stream was closed after the frontend did not ask for it for ${SILENCE_MS / 1000} s`;
      for (const exchange of this.exchanges.values()) exchange.fail({ code: 504, message });
      this.dropFinished();
    }, SILENCE_MS).unref();
  }

  private dropFinished(): void {
    for (const [id, exchange] of this.exchanges) if (exchange.answered) this.exchanges.delete(id);
    for (const source of this.sources) if (!source.open) source.close();
    this.sources = this.sources.filter(({ open }) => open);
    this.repeats = this.repeats.filter(({ slot }) => slot.open);
  }
}
