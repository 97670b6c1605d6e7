// Bodies to values and back, by media type.

import { parseJson } from './json-read.js';
import { stringifyJson } from './json-write.js';
import { TooDeepError, TooManyError, type Allowance } from './limits.js';
import { encodeMsgpack, parseMsgpack } from './msgpack.js';
import { decodeText } from './text.js';

const JSON_TYPE = /^application\/(?:[^;]*\+)?json\s*(?:;|$)/i;
const MSGPACK_TYPE = /^application\/(?:x-|vnd\.)?msgpack\s*(?:;|$)/i;
const TEXT_TYPE = /^text\//i;

/**
 * What cannot be decoded stays a Buffer, as with the Python worker.
 * @throws TooDeepError or TooManyError
 */
export function decodeBody(contentType: string, body: Buffer, objects?: Allowance): unknown {
  if (contentType === '') return body;
  if (TEXT_TYPE.test(contentType)) return decodeText(body) ?? body;
  try {
    if (JSON_TYPE.test(contentType)) return parseJsonBytes(body, objects);
    return MSGPACK_TYPE.test(contentType) ? parseMsgpack(body, objects) : body;
  } catch (error) {
    if (error instanceof TooDeepError || error instanceof TooManyError) throw error;
    return body;
  }
}

/** @throws SyntaxError or TooDeepError */
export function parseJsonBytes(body: Uint8Array, objects?: Allowance): unknown {
  const text = decodeText(body);
  if (text === undefined) throw new SyntaxError('The bytes are not UTF-8 text');
  return parseJson(text, objects);
}

/** Whether an `Accept` header names MessagePack, and likes it no less than JSON. */
export function acceptsMsgpack(accept: string | undefined): boolean {
  if (!accept || !/msgpack/i.test(accept)) return false;
  const ranges = accept.split(',').map((range) => range.trim());
  const quality = (type: RegExp): number => {
    const range = ranges.find((candidate) => type.test(candidate));
    return range === undefined ? 0 : Number(/;\s*q=([\d.]+)/i.exec(range)?.[1] ?? 1);
  };
  return quality(MSGPACK_TYPE) > 0 && quality(MSGPACK_TYPE) >= quality(JSON_TYPE);
}

export type ResultFormat = 'json' | 'compact-json' | 'json-line' | 'msgpack';

export interface EncodedBody {
  body: Uint8Array | string;
  contentType: string;
}

/**
 * Bytes and strings go as they are; `format` is for everything else.
 * @throws UnsupportedValueError or TooLargeError
 */
export function encodeBody(value: unknown, format: ResultFormat, maxBytes: number): EncodedBody {
  if (typeof value === 'string' || value instanceof Uint8Array) {
    return { body: value, contentType: '' };
  }
  if (format === 'msgpack') {
    return { body: encodeMsgpack(value, maxBytes), contentType: contentTypeOf(format) };
  }
  const body = stringifyJson(value, { indent: format === 'json' ? 2 : 0, maxBytes });
  return format === 'json-line'
    ? { body: `${body}\n`, contentType: '' }
    : { body, contentType: contentTypeOf(format) };
}

/** Of a whole result that is neither a string nor bytes. */
export function contentTypeOf(format: ResultFormat): string {
  return format === 'msgpack' ? 'application/msgpack' : 'application/json';
}
