// The status, phrase and headers that a handler set, if the frontend can send them. It cannot
// fail one request: on a bad value it kills the worker, or leaves the client waiting.

import { inspect } from 'node:util';
import type { Header } from '../../../protocol/headers.js';
import type { RequestProcessor } from '../../sdk/handler/request-processor.js';

export const STREAM_HEADER = 'ts_stream_next';

const TOKEN = /^[\w!#$%&'*+.^`|~-]+$/;
const PRINTABLE_LATIN_1 = /^[\t\x20-\x7e\xa0-\xff]*$/;
/** How the body is framed is for the frontend and the service to say. */
const FRAMING = new Set([STREAM_HEADER, 'content-length', 'transfer-encoding']);
const MAX_HEAD_LENGTH = 65_536;

export interface ResponseHead {
  status: number;
  phrase: string;
  contentType: string;
  headers: Header[];
}

/** The head, or what is wrong with it. */
export function headOf(processor: RequestProcessor, maxBytes: number): ResponseHead | string {
  const status = processor.getResponseStatusCode();
  if (!Number.isInteger(status) || status < 200 || status > 999) {
    return `the status ${show(status)} is not a whole number from 200 to 999`;
  }
  const phrase = processor.getResponseStatusPhrase() ?? '';
  if (!isSendable(phrase))
    return `the status phrase ${show(phrase)} is not one line of Latin-1 text`;

  const head: ResponseHead = { status, phrase, contentType: '', headers: [] };
  let length = phrase.length;
  for (const [name, given] of Object.entries<unknown>(processor.getResponseHeaders())) {
    const value = typeof given === 'number' || typeof given === 'boolean' ? String(given) : given;
    if (!TOKEN.test(name)) return `${show(name)} is not a valid header name`;
    if (!isSendable(value))
      return `the header ${show(name)} is not one line of Latin-1 text: ${show(value)}`;
    const lowerName = name.toLowerCase();
    if (FRAMING.has(lowerName)) continue;
    if (lowerName === 'content-type') head.contentType = value.trim();
    head.headers.push([name, value.trim()]);
    length += name.length + Buffer.byteLength(value);
  }
  const limit = Math.min(MAX_HEAD_LENGTH, maxBytes);
  return length > limit ? `the status phrase and headers are longer than ${limit} bytes` : head;
}

function isSendable(text: unknown): text is string {
  return typeof text === 'string' && PRINTABLE_LATIN_1.test(text);
}

function show(value: unknown): string {
  return inspect(value, { maxStringLength: 80, depth: 0, breakLength: Infinity });
}
