// An answer's bytes as a value. Whatever does not decode stays text or bytes, which must be equal.

import { isUtf8 } from 'node:buffer';
import { fromFloat16 } from '../../../formats/tensor/float16.js';
import { parseJson } from '../../../formats/values/json-read.js';
import { unpackMsgpack } from '../../../formats/values/msgpack.js';
import type { Answer } from '../side.js';
import { isFields, isNumbers, type Fields, type Value } from './value.js';

export interface Decoded {
  format: 'JSON' | 'a stream of JSON' | 'server-sent events' | 'MessagePack' | 'text' | 'bytes';
  value: Value;
}

const STRING = String.raw`"[^"\\]*(?:\\.[^"\\]*)*"`;
const STRING_OR_NUMBER = new RegExp(`${STRING}|NaN|-?Infinity|-?\\d[\\d.eE+-]*`, 'gs');
const STRING_OR_BRACKET = new RegExp(`${STRING}|[[\\]{}]`, 'gs');

/** `otherType` stands in for a missing content type, which the Python worker rarely sets. */
export function decodeAnswer({ body, contentType }: Answer, otherType = ''): Decoded {
  const type = contentType || otherType;
  const packed = /msgpack/i.test(type) ? attempt(() => fromWire(unpackMsgpack(body))) : undefined;
  if (packed !== undefined) return { format: 'MessagePack', value: packed };
  if (!isUtf8(body)) return { format: 'bytes', value: body };

  const text = body.toString();
  if (/^text\/event-stream/i.test(type))
    return { format: 'server-sent events', value: text.split(/\r?\n/).map(fromEventLine) };
  // A generated text may look like JSON, and is still a text.
  if (/^text\//i.test(type)) return { format: 'text', value: text };
  const json = attempt(() => fromJson(text));
  if (json !== undefined) return { format: 'JSON', value: json };
  const chunks = attempt(() => chunksOf(text).map(fromJson));
  return chunks?.length
    ? { format: 'a stream of JSON', value: chunks }
    : { format: 'text', value: text };
}

function attempt<Result>(read: () => Result): Result | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

/** Each string gets a letter before it, so no key looks like an integer, and a number can pass as a string. */
function fromJson(text: string): Value {
  // Marking would make some invalid texts valid, such as `{1: 2}`.
  parseJson(text);
  const marked = text.replace(STRING_OR_NUMBER, (token) => {
    if (token.startsWith('"')) return `"s${token.slice(1)}`;
    if (/^-?\d+$/.test(token)) return `"i${token}"`;
    return /\d/.test(token) ? token : `"f${token}"`;
  });
  return unmarked(JSON.parse(marked));
}

function unmarked(node: unknown): Value {
  if (typeof node === 'string') {
    const rest = node.slice(1);
    return node.startsWith('s') ? rest : node.startsWith('i') ? BigInt(rest) : Number(rest);
  }
  if (typeof node !== 'object' || node === null) return node as Value;
  if (Array.isArray(node)) return node.map(unmarked);
  return new Map(Object.entries(node).map(([key, item]) => [key.slice(1), unmarked(item)]));
}

/** Our worker streams a line for each value. Python's indents them, and puts nothing between them. */
function chunksOf(text: string): string[] {
  const chunks: string[] = [];
  let [depth, start] = [0, 0];
  for (const { 0: token, index } of text.matchAll(STRING_OR_BRACKET)) {
    if (token === '[' || token === '{') depth++;
    else if (token.length === 1 && --depth === 0)
      chunks.push(text.slice(start, (start = index + 1)));
  }
  return text.slice(start).trim() === '' ? chunks : [];
}

function fromEventLine(line: string): Value {
  const data = line.startsWith('data:') ? attempt(() => fromJson(line.slice(5))) : undefined;
  return isFields(data) || Array.isArray(data) ? new Map([['data', data]]) : line;
}

/** The library does not say how a number was written, so a whole one counts as an integer. */
function fromWire(node: unknown): Value {
  if (typeof node === 'number') return Number.isSafeInteger(node) ? BigInt(node) : node;
  if (Array.isArray(node)) return node.map(fromWire);
  if (node instanceof Map) {
    const fields: Fields = new Map(
      Array.from(node, ([key, item]) => [String(key), fromWire(item)]),
    );
    if (fields.size < node.size) throw new Error('Two keys have one name');
    return withFloats(fields);
  }
  if (node === undefined || (typeof node === 'object' && node && !(node instanceof Uint8Array)))
    throw new Error('An extension type is compared as bytes');
  return node as Value;
}

/** A tensor is written as `{type, dims, data}`, with its data as bytes. */
function withFloats(fields: Fields): Fields {
  const [type, dims, data] = [fields.get('type'), fields.get('dims'), fields.get('data')];
  const flat = typeof type === 'string' && data instanceof Uint8Array && floatsIn(data, type);
  if (!flat || !isNumbers(dims)) return fields;
  const sizes = dims.map(Number);
  if (flat.length === 0 || sizes.reduce((a, b) => a * b, 1) !== flat.length) return fields;
  const nested = sizes
    .slice(1)
    .reduceRight<Value[]>(
      (items, size) =>
        Array.from({ length: items.length / size }, (_, at) =>
          items.slice(at * size, (at + 1) * size),
        ),
      flat,
    );
  return fields.set('data', nested);
}

/** Undefined unless the bytes are whole floats of that type. */
export function floatsIn(bytes: Uint8Array, type: string): number[] | undefined {
  const width = Number(/^float(16|32|64)$/.exec(type)?.[1]) / 8;
  if (bytes.length % width !== 0) return undefined;
  const { buffer } = Uint8Array.from(bytes);
  if (width === 2) return Array.from(new Uint16Array(buffer), fromFloat16);
  return Array.from(width === 4 ? new Float32Array(buffer) : new Float64Array(buffer));
}
