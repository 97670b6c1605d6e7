import type { InferenceRequest } from '../../../protocol/messages.js';
import type { Settings } from '../../formats/model-dir/settings.js';
import {
  isBinaryResponse,
  JSON_LENGTH_HEADER,
  TO_BYTES,
  type BinaryResponse,
} from '../../formats/values/binary-extension.js';
import { parseJson } from '../../formats/values/json-read.js';
import { TooLargeError, UnsupportedValueError } from '../../formats/values/limits.js';
import {
  acceptsMsgpack,
  contentTypeOf,
  encodeBody,
  type EncodedBody,
  type ResultFormat,
} from '../../formats/values/media.js';
import type { StoppingCriterion } from '../../sdk/handler/batch-state.js';
import type { ErrorShape } from '../../sdk/handler/error-shape.js';
import type { End } from '../../sdk/handler/observer.js';
import { RequestProcessor } from '../../sdk/handler/request-processor.js';
import { kindOf, type RequestKind } from '../../sdk/handler/request-kind.js';
import { logThrown, UNSUPPORTED_OUTPUT, type Failure } from './failure.js';
import { headOf, type ResponseHead } from './response-head.js';
import type { Caller } from './caller.js';
import type { Slot } from './slot.js';

type Body = Uint8Array | string;

/** A quicker answer keeps its own status and length. A slower one gives them up, to be watched. */
const WATCHED_AFTER_MS = 2000;

/**
 * One request, and the output that has not yet been sent for it. The handler's side fills it;
 * the reply rules decide when and how that output leaves.
 */
export class Exchange implements Slot {
  readonly id: string;
  readonly kind: RequestKind;
  readonly processor: RequestProcessor;

  /** Itself, or one for each of an envelope's instances. None if the request could not be read. */
  slots: Slot[] = [];
  data: unknown;
  due = true;
  criterion: StoppingCriterion | undefined;

  open = true;
  failure: Failure | undefined;
  /** Checked with each piece of output. Undefined before the first. */
  head: ResponseHead | undefined;
  /** Whether the client has received a chunk, and with it a status. */
  started = false;
  /** Whether to send empty chunks until it has output, so that the frontend looks for its client. */
  watched = false;
  /** Whether its result brings headers that the client needs, so that it cannot be watched. */
  hasLateHeaders = false;
  /** Whether no work may begin on it, since a frame's code is about to fail it. */
  held = false;
  /** Whether the frontend expects nothing more. */
  answered = false;
  /** How it ended, for those who watch it. */
  status: number | undefined;
  onOver: End | undefined;
  /** For a caller that can parse only one shape, how to put an error into it. */
  wrapError: ((error: object) => object) | undefined;

  readonly openedAt = performance.now();
  private unsent: Body[] = [];
  private unsentBytes = 0;
  private reservedBytes = 0;
  private isStream = false;
  private halfCharacter = '';

  constructor(
    readonly request: InferenceRequest,
    readonly caller: Caller,
    private readonly settings: Settings,
    /** For a REST client that expects its own shape of errors, which a frame's code cannot give. */
    public errorShape?: ErrorShape,
  ) {
    this.id = request.id;
    this.kind = kindOf((name) => request.headers.get(name));
    this.processor = new RequestProcessor(request.headers, request.parameters);
  }

  get hasUnsent(): boolean {
    return this.unsent.length > 0;
  }

  /** Whether the client has a status, and not a byte of the body. */
  get hasOnlyHead(): boolean {
    return this.started && !this.isStream;
  }

  result(value: unknown): void {
    if (this.isStream) this.chunk(value);
    else if (isBinaryResponse(value) && this.caller === 'rest' && !this.started)
      this.addBinary(value);
    else this.add(value, this.resultFormat());
    this.open = false;
  }

  chunk(value: unknown): void {
    this.isStream = true;
    if (typeof value !== 'string') {
      if (value !== undefined) this.add(value, 'json-line');
      return;
    }
    // Half of a surrogate pair cannot be UTF-8, so it waits for the other half.
    const text = this.halfCharacter + value;
    this.halfCharacter = /[\ud800-\udbff]/.test(text.slice(-1)) ? text.slice(-1) : '';
    this.add(text.slice(0, text.length - this.halfCharacter.length), 'json-line');
  }

  stillWorking(): void {
    if (this.head || !this.open || this.caller !== 'rest' || this.kind === 'describe') return;
    if (this.hasLateHeaders || performance.now() - this.openedAt < WATCHED_AFTER_MS) return;
    const head = this.checkedHead();
    // An error status beside `true` resets the connection.
    if (!head || head.status >= 400) return;
    head.contentType ||= contentTypeOf(this.resultFormat());
    this.head = head;
    this.watched = true;
  }

  end(): void {
    this.result('');
  }

  fail(failure: Failure): void {
    if (!this.open) return;
    this.open = false;
    this.failure = failure;
  }

  /**
   * For a chunk that is gathered elsewhere: counts it against the size limit, and gives a copy that
   * its generator cannot change any more. Undefined if that failed the request.
   */
  reserve(chunk: unknown): unknown {
    const encoded = this.encode(chunk, 'json-line', this.reservedBytes);
    this.reservedBytes += encoded?.bytes ?? 0;
    if (!encoded || typeof chunk === 'string') return encoded?.body;
    return typeof encoded.body === 'string' ? parseJson(encoded.body) : Buffer.from(encoded.body);
  }

  /** The frontend expects nothing more. Without a status, that is because the client has left. */
  close(status?: number): void {
    this.open = false;
    this.answered = true;
    this.reportOver(status);
  }

  /** Only the first report counts. */
  reportOver(status?: number): void {
    const { onOver } = this;
    if (!onOver) return;
    this.onOver = undefined;
    this.status = status;
    onOver(status !== undefined && (status >= 400 || this.failure !== undefined));
  }

  takeUnsent(): Body {
    const [unsent, bytes] = [this.unsent, this.unsentBytes];
    this.unsent = [];
    this.unsentBytes = 0;
    if (unsent.length <= 1) return unsent[0] ?? '';
    return Buffer.concat(
      unsent.map((part) => (typeof part === 'string' ? Buffer.from(part) : part)),
      bytes,
    );
  }

  /** A KServe v2 response with outputs as bytes needs a header, which only REST can carry. */
  private addBinary(response: BinaryResponse): void {
    try {
      const { body, jsonLength } = response[TO_BYTES](this.settings.maxResponseSize);
      this.processor.addResponseProperty('Content-Type', 'application/octet-stream');
      this.processor.addResponseProperty(JSON_LENGTH_HEADER, String(jsonLength));
      this.add(body, 'json');
    } catch (error) {
      this.failToEncode(error, false);
    }
  }

  private resultFormat(): ResultFormat {
    // A workflow hands its client's Accept header to every node, and a description is embedded in JSON.
    const negotiates = this.caller === 'rest' && this.kind !== 'describe';
    if (negotiates && acceptsMsgpack(this.request.headers.get('accept'))) return 'msgpack';
    return this.settings.compactJson ? 'compact-json' : 'json';
  }

  private add(value: unknown, format: ResultFormat): void {
    if (!this.open) return;
    const head = this.checkedHead();
    if (!head) return;
    const encoded = this.encode(value, format, this.unsentBytes);
    if (!encoded) return;
    const { body, bytes, contentType } = encoded;
    // A chunk may wait here while its generator fills the same buffer again.
    this.unsent.push(this.isStream && typeof body !== 'string' ? Buffer.from(body) : body);
    this.unsentBytes += bytes;
    head.contentType ||= contentType;
    this.head = head;
  }

  /** Fails the request, and gives nothing, if the frontend could not send it. */
  private checkedHead(): ResponseHead | undefined {
    const head = headOf(this.processor, this.settings.maxResponseSize);
    if (typeof head !== 'string') return head;
    this.refuse(`The handler's response cannot be sent: ${head}`);
    return undefined;
  }

  /** Fails the request, and gives nothing, if the value cannot follow `bytesBefore` in one body. */
  private encode(
    value: unknown,
    format: ResultFormat,
    bytesBefore: number,
  ): (EncodedBody & { bytes: number }) | undefined {
    const limit = this.settings.maxResponseSize;
    try {
      const { body, contentType } = encodeBody(value, format, limit);
      const bytes = Buffer.byteLength(body);
      if (bytesBefore + bytes > limit) throw new TooLargeError();
      return { body, contentType, bytes };
    } catch (error) {
      // MessagePack is the client's choice, and a chunk comes too late, to fail the others.
      this.failToEncode(error, format === 'json' || format === 'compact-json');
      return undefined;
    }
  }

  private failToEncode(error: unknown, wholeBatch: boolean): void {
    if (error instanceof TooLargeError) {
      return this.refuse(
        `The response is larger than ${this.settings.maxResponseSize} bytes. Raise max_response_size in the frontend's config.properties, and node.maxResponseSize in the model's config to match.`,
      );
    }
    if (error instanceof UnsupportedValueError) console.error(`Cannot serialise ${error.message}`);
    else logThrown('Cannot serialise the result:', error);
    this.fail({ ...UNSUPPORTED_OUTPUT, wholeBatch });
  }

  private refuse(message: string): void {
    console.error(message);
    this.fail({ code: 500, message });
  }
}
