// What can safely be sent to whom. The frontend checks none of this: a wrong reply hangs a client,
// passes an error off as a success, or kills the worker.
//
//                     REST                        gRPC and workflows
//   a result          no stream header            `false` for gRPC, no header for a workflow
//   a stream          `true` ... `false`,         joined into one result, unless gRPC streaming
//                     never a lone `false`        is switched on
//   an early failure  its own status              the frame's code: they ignore a status
//   a late failure    a last chunk {"error"}      the same
//
// Under continuous batching, a slow result for REST can follow empty chunks. Should it fail, see
// `breakingFailure` and `unreadableStart`.
//
// A frame's code fails every request in flight, and cannot reach one that has had a chunk. So it
// is used only while no request of the batch has had one, and never in async mode. There, every
// request also has to end with `false`: see `releasing`.

import type { InferenceResponse, Reply } from '../../../protocol/messages.js';
import type { Settings } from '../../formats/model-dir/settings.js';
import type { ErrorShape } from '../../sdk/handler/error-shape.js';
import { isGrpc } from './caller.js';
import type { Exchange } from './exchange.js';
import { ANOTHER_FAILED, errorBodyOf, type Failure } from './failure.js';
import { STREAM_HEADER } from './response-head.js';
import { looksLikeV2, V2_ERRORS } from './v2-errors.js';

export type Mode = 'default' | 'continuous' | 'async';
export type Frame = Reply<Uint8Array | string>;
type Response = InferenceResponse<Uint8Array | string>;

/** Makes the frames that answer one predict message. */
export class BatchReplies {
  /** Whether the frontend expects no further frame for this message. */
  finished = false;
  /** Whether the message was answered with a frame's code. */
  failed = false;
  private isFirstFrame = true;

  constructor(
    private readonly batch: readonly Exchange[],
    private readonly mode: Mode,
    private readonly settings: Settings,
  ) {}

  /** The frame that may go out now, if any. In continuous mode there always is one, and only one. */
  nextFrame(chunkMessage = 'Intermediate Prediction success'): Frame | undefined {
    if (this.finished) return undefined;
    const waiting = this.batch.filter((exchange) => !exchange.answered);
    const hasCode =
      this.mode !== 'async' && !waiting.some(({ caller }) => caller === 'grpc-sequence');
    const failure = this.isFirstFrame && hasCode ? frameFailure(waiting) : undefined;
    if (failure && this.mayFail(waiting, failure))
      return this.failAll(
        waiting,
        failure.wholeBatch || allFailWith(waiting, failure) ? failure : ANOTHER_FAILED,
      );
    const breaking = this.mode === 'continuous' ? breakingFailure(waiting) : undefined;
    if (breaking) return this.failAll(waiting, breaking);

    const due =
      this.mode === 'continuous' ? this.dueEachStep(waiting, !!failure) : this.dueNow(waiting);
    if (!due) return undefined;
    const message = due.some((exchange) => exchange.open) ? chunkMessage : 'Prediction success';
    const responses =
      this.mode === 'async'
        ? due.flatMap((exchange) => releasing(this.responseFor(exchange), exchange))
        : due.map((exchange) => this.responseFor(exchange));
    this.isFirstFrame = false;
    this.finished = this.mode === 'continuous' || waiting.every((exchange) => exchange.answered);
    return { code: 200, message, responses };
  }

  /** Under continuous batching a failure can wait, so it does until it would end no one's work. */
  private mayFail(waiting: Exchange[], failure: Failure): boolean {
    if (waiting.some(({ started }) => started)) return false;
    if (this.mode !== 'continuous' || allFailWith(waiting, failure)) return true;
    return waiting.every((exchange) => exchange.held || needsFrameCode(exchange));
  }

  private dueNow(waiting: Exchange[]): Exchange[] | undefined {
    const due = waiting.filter((exchange) => !exchange.open || this.hasChunk(exchange));
    if (due.length === waiting.length) return due;
    if (this.mode === 'async') return due.length > 0 ? due : undefined;
    // A caller that needs the frame's code may yet fail, so the first frame waits for it.
    const undecided = waiting.some(
      (exchange) => exchange.caller !== 'rest' && !due.includes(exchange),
    );
    if (due.length === 0 || (this.isFirstFrame && undecided)) return undefined;
    if (due.some((exchange) => exchange.open)) return due;
    // A frame in which nothing says `true` ends the batch. Over HTTP an empty chunk is invisible.
    const carrier = waiting.find(
      (exchange) => exchange.open && exchange.started && exchange.caller === 'rest',
    );
    return carrier && [...due, carrier];
  }

  /**
   * A request left out of a frame comes back in the next message, so a joined stream can take its
   * steps beside the others. A failure that needs the frame's code waits in the same way.
   */
  private dueEachStep(waiting: Exchange[], failurePending: boolean): Exchange[] {
    return waiting.filter((exchange) => {
      // Only a reply makes the frontend look whether the client is still there.
      if (exchange.started) return true;
      if (exchange.open) return exchange.watched || this.hasChunk(exchange);
      return !failurePending || !needsFrameCode(exchange);
    });
  }

  private hasChunk({ caller, kind, hasUnsent, head, started }: Exchange): boolean {
    // Each reply to a describe request would be an HTTP response of its own.
    if (kind === 'describe') return false;
    // An error status beside `true` resets the connection, so such a stream is joined.
    if (!hasUnsent || (!started && head && head.status >= 400)) return false;
    return (
      caller === 'rest' ||
      (isGrpc(caller) && this.settings.grpcStreaming && this.mode !== 'continuous')
    );
  }

  private failAll(waiting: Exchange[], { code, message }: Failure): Frame {
    this.finished = this.failed = true;
    const responses = waiting.map((exchange) => {
      exchange.close(code);
      return {
        id: exchange.id,
        contentType: '',
        status: code,
        phrase: '',
        headers: [],
        body: 'error',
      };
    });
    return { code, message: this.fit(message), responses };
  }

  private responseFor(exchange: Exchange): Response {
    const { id, head, open, started, hasOnlyHead } = exchange;
    // It is too late for a status that the handler has set since.
    const failure = hasOnlyHead ? failureFor(exchange) : exchange.failure;
    const response: Response = {
      id,
      contentType: head?.contentType ?? '',
      status: started ? 200 : (head?.status ?? 200),
      phrase: head?.phrase ?? '',
      headers: [...(head?.headers ?? [])],
      body: exchange.takeUnsent(),
    };
    if (failure) {
      const errorShape = errorShapeOf(exchange);
      const copies = errorShape === V2_ERRORS ? 2 : 1;
      const told = { ...failure, message: this.fit(failure.message, copies) };
      const error = errorBodyOf(told);
      if (started) {
        const before = hasOnlyHead ? unreadableStart(response.contentType) : response.body;
        const last =
          errorShape?.lastChunk(told, response.contentType) ?? `${JSON.stringify({ error })}\n`;
        response.body = this.append(before, last);
      } else {
        const body = `${JSON.stringify(errorShape?.body(told) ?? exchange.wrapError?.(error) ?? error, null, 2)}\n`;
        Object.assign(response, {
          contentType: 'application/json',
          status: failure.code,
          phrase: '',
          headers: [],
          body,
        });
      }
    }
    if (open || started || isGrpc(exchange.caller))
      response.headers.push([STREAM_HEADER, String(open)]);
    exchange.started ||= open;
    if (!open) exchange.close(failure?.code ?? response.status);
    return response;
  }

  private append(unsent: Uint8Array | string, line: string): Uint8Array | string {
    const both = Buffer.concat([Buffer.from(unsent), Buffer.from(line)]);
    return both.length > this.settings.maxResponseSize ? line : both;
  }

  /** An error is under the size limit too. JSON can take six bytes for a character. */
  private fit(message: string, copies = 1): string {
    const room = (this.settings.maxResponseSize - 256) / copies;
    if (message.length * 6 <= room || Buffer.byteLength(JSON.stringify(message)) <= room)
      return message;
    return message.slice(0, Math.max(0, Math.floor(room / 6)));
  }
}

/**
 * In async mode the frontend keeps each request until it is told `false`. Those it keeps fill a map
 * that two threads share without a lock, which after some 25,000 plain replies loses one and stops
 * the model; and when a worker dies, all of them are run again and written to their old connections.
 */
function releasing(response: Response, { caller, kind }: Exchange): Response[] {
  if (response.headers.some(([name]) => name === STREAM_HEADER)) return [response];
  const flagged = (more: boolean): Response => ({
    ...response,
    headers: [...response.headers, [STREAM_HEADER, String(more)]],
  });
  if (caller !== 'rest' || kind === 'describe') return [flagged(false)];
  // An error cannot be a chunk, but it closes its connection, so nothing after it is seen.
  const closing: Response = { ...response, headers: [[STREAM_HEADER, 'false']], body: '' };
  return [response.status < 400 ? flagged(true) : response, closing];
}

/** The failure that the frame's code should carry, if any. */
function frameFailure(waiting: Exchange[]): Failure | undefined {
  const fresh = waiting.filter((exchange) => !exchange.started);
  for (const exchange of fresh) {
    const failure = exchange.caller === 'rest' ? undefined : failureFor(exchange);
    if (failure) return failure;
  }
  if (fresh.length < waiting.length || !fresh.some(({ failure }) => failure)) return undefined;
  if (fresh.some(errorShapeOf)) return undefined;

  const first = fresh[0]?.failure;
  // The frontend would report a frame's 413 as 507.
  if (first && allFailWith(fresh, first) && first.code !== 413) return first;
  return fresh.find(({ failure }) => failure?.wholeBatch)?.failure;
}

function errorShapeOf({ errorShape, caller, request }: Exchange): ErrorShape | undefined {
  return errorShape ?? (caller === 'rest' && looksLikeV2(request) ? V2_ERRORS : undefined);
}

function allFailWith(exchanges: Exchange[], { code, message }: Failure): boolean {
  return exchanges.every(({ failure }) => failure?.code === code && failure.message === message);
}

export function needsFrameCode(exchange: Exchange): boolean {
  return exchange.caller !== 'rest' && !exchange.started && !!failureFor(exchange);
}

/**
 * After a chunk, a frame's code of 400 or more closes the connection with the body unfinished, which no
 * client takes for an answer. Nothing else does, and it hits every request. So all must have failed.
 */
function breakingFailure(waiting: Exchange[]): Failure | undefined {
  if (!waiting.every((exchange) => exchange.hasOnlyHead && failureFor(exchange))) return undefined;
  const failure = waiting[0]?.failure;
  return failure && (failure.code < 400 ? { ...failure, code: 500 } : failure);
}

/** By itself, an error chunk would parse as the document that its client expects. */
function unreadableStart(contentType: string): Uint8Array | string {
  // MessagePack never uses this byte.
  return /msgpack/i.test(contentType) ? Uint8Array.of(0xc1) : 'The request failed.\n';
}

/** For a caller that ignores statuses, an error status that the handler set is a failure too. */
function failureFor(exchange: Exchange): Failure | undefined {
  const { failure, head, open } = exchange;
  if (failure || open || !head || head.status < 400) return failure;
  const body = Buffer.from(exchange.takeUnsent()).toString('utf8', 0, 1024);
  const message = [head.phrase, body].filter(Boolean).join(': ') || `Status ${head.status}`;
  return (exchange.failure = { code: head.status, message });
}
