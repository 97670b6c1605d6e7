import type { InferenceRequest } from '../../../protocol/messages.js';
import type { Exchange } from '../replies/exchange.js';
import { needsFrameCode } from '../replies/reply-rules.js';
import type { HandlerCall } from './handler-call.js';

/**
 * The frontend asks for the next step at once. When the last client has left it sends nothing at
 * all, so silence for this long means that.
 */
const SILENCE_MS = 10_000;
/**
 * A gRPC request's failure fails every request of its frame, so it waits until there are no others.
 * On a busy model that may never be. After this long, no work begins on new ones, and they fail with it.
 */
const PATIENCE_MS = 30_000;

/** The requests that live from one message to the next under continuous batching. */
export class ContinuingRequests {
  private readonly exchanges = new Map<string, Exchange>();
  /** The calls whose streams feed them. */
  private calls: HandlerCall[] = [];
  private silence: NodeJS.Timeout | undefined;

  /** Matches a message to the known requests. One that is missing from it has lost its client. */
  resume(
    requests: readonly InferenceRequest[],
    admit: (request: InferenceRequest) => Exchange,
  ): Exchange[] {
    clearTimeout(this.silence);
    const present = new Set(requests.map(({ id }) => id));
    for (const exchange of this.exchanges.values()) if (!present.has(exchange.id)) exchange.close();
    this.dropFinished();

    const due = performance.now() - PATIENCE_MS;
    const drains = [...this.exchanges.values()].some(
      (exchange) => exchange.openedAt < due && needsFrameCode(exchange),
    );
    return requests.map((request) => {
      const exchange =
        this.exchanges.get(request.id) ?? Object.assign(admit(request), { held: drains });
      exchange.held &&= drains;
      this.exchanges.set(request.id, exchange);
      return exchange;
    });
  }

  add(call: HandlerCall): void {
    this.calls.push(call);
  }

  /** Takes one chunk from every stream. */
  async step(): Promise<void> {
    await Promise.all(this.calls.map((call) => call.step()));
  }

  /** The frame has gone out. */
  pause(): void {
    this.dropFinished();
    if (this.exchanges.size === 0) return;
    this.silence = setTimeout(() => {
      // Should one come back after all, it is told so instead of being left waiting.
      const message = `The stream was closed after the frontend did not ask for it for ${SILENCE_MS / 1000} s`;
      for (const exchange of this.exchanges.values()) {
        exchange.fail({ code: 504, message });
        exchange.reportOver();
      }
      this.dropFinished();
    }, SILENCE_MS).unref();
  }

  private dropFinished(): void {
    for (const [id, exchange] of this.exchanges) if (exchange.answered) this.exchanges.delete(id);
    for (const call of this.calls) call.closeFinished();
    this.calls = this.calls.filter(({ hasStreams }) => hasStreams);
  }
}
