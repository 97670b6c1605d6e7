import { TooDeepError, type Allowance } from '../../formats/values/limits.js';
import { parseJsonBytes } from '../../formats/values/media.js';
import { parseJson } from '../../formats/values/json-read.js';
import { isRecord } from '../../formats/values/record.js';
import type { Context } from '../../sdk/handler/context.js';
import type { RequestData } from '../../sdk/handler/define.js';
import type { ErrorShape } from '../../sdk/handler/error-shape.js';
import { messageOf, PredictionException } from '../../sdk/handler/errors.js';
import type { Exchange } from '../replies/exchange.js';
import type { Slot } from '../replies/slot.js';

/** One request, opened. All that is needed to answer it lives here, never on the envelope. */
export interface Opened {
  instances: unknown[];
  /** Builds the response from one result per instance. Without it there is one instance, and its result is the response. */
  wrap?: (results: unknown[]) => unknown;
}

type Request = [data: RequestData, exchange: Exchange, context: Context, objects: Allowance];

/** @throws PredictionException with 400 for a request that is not in this format */
export type Format = (...request: Request) => Opened;

/** A format, as the service uses it. */
export interface Envelope {
  /** Gives a slot for each instance. Undefined if the request is to be served as it came. */
  open(...request: Request): Slot[] | undefined;
  /** For its REST clients. */
  errorShape?: ErrorShape;
}

export function badEnvelope(message: string): PredictionException {
  return new PredictionException(`Invalid request: ${message}`, 400);
}

export function bodyOf(data: RequestData): unknown {
  return Object.hasOwn(data, 'data') ? data.data : data.body;
}

/** The body as a JSON object, whatever content type it came with. */
export function objectBodyOf(data: RequestData): Record<string, unknown> {
  let body: unknown = bodyOf(data) ?? data;
  try {
    if (Buffer.isBuffer(body)) body = parseJsonBytes(body);
    else if (typeof body === 'string') body = parseJson(body);
  } catch (error) {
    throw error instanceof TooDeepError
      ? error
      : badEnvelope(`the body is not valid JSON: ${messageOf(error)}`);
  }
  if (!isRecord(body)) throw badEnvelope('the body must be a JSON object');
  return body;
}

const BASE64 = /^[\w+/\r\n-]*=?=?\s*$/;

export function fromBase64(text: unknown): Buffer {
  // Buffer.from would skip what it cannot read.
  if (
    typeof text === 'string' &&
    BASE64.test(text) &&
    text.replace(/[\s=]/g, '').length % 4 !== 1
  ) {
    return Buffer.from(text, 'base64');
  }
  throw badEnvelope('a "b64" field does not hold base64 text');
}

/** Replaces each `{"b64": "..."}`, at any depth, by its bytes. */
export function withBytes(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withBytes);
  if (!isRecord(value)) return value;
  const keys = Object.keys(value);
  if (keys.length === 1 && keys[0] === 'b64') return fromBase64(value.b64);
  for (const key of keys) value[key] = withBytes(value[key]);
  return value;
}

/** The reverse, for a result that is bytes: inside JSON they cannot go as they are. */
export function withoutBytes(result: unknown): unknown {
  return result instanceof Uint8Array ? { b64: Buffer.from(result).toString('base64') } : result;
}
