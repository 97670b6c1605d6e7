import { createRequire } from 'node:module';
import type { Packr } from 'msgpackr';
import { UnsupportedValueError, type Allowance } from './limits.js';
import { checkMsgpack } from './msgpack-check.js';
import { isTypedArray, type Tensor, type TypedArray } from '../tensor/tensor.js';
import { containerOf, inspectResult } from './writable.js';

let packr: Packr | undefined;

function codec(): Packr {
  if (packr) return packr;
  // This build has no native addon and generates no code.
  const library = createRequire(import.meta.url)('msgpackr/index-no-eval') as {
    Packr: typeof Packr;
  };
  // Maps are decoded as Maps because the library's own objects rename a `__proto__` key.
  return (packr = new library.Packr({ useRecords: false, mapsAsObjects: false }));
}

/** Binary values become Buffers, and integers beyond 2^53 bigints. */
export function parseMsgpack(body: Buffer, objects?: Allowance): unknown {
  return fromWire(unpackMsgpack(body, objects));
}

/** As the library gives it, with each map a Map whose keys keep their order. */
export function unpackMsgpack(body: Buffer, objects?: Allowance): unknown {
  checkMsgpack(body, objects);
  return codec().unpack(body);
}

function fromWire(value: unknown): unknown {
  if (typeof value === 'bigint') return Number.isSafeInteger(Number(value)) ? Number(value) : value;
  if (Array.isArray(value)) return value.map(fromWire);
  if (!(value instanceof Map)) return value;
  return Object.fromEntries(Array.from(value, ([key, item]) => [String(key), fromWire(item)]));
}

/**
 * A typed array is written as its raw little-endian bytes, and a tensor as `{type, dims, data}`.
 * @throws UnsupportedValueError or TooLargeError
 */
export function encodeMsgpack(value: unknown, maxBytes = Infinity): Buffer {
  inspectResult(value, 0, maxBytes);
  return codec().pack(toWire(value));
}

function toWire(value: unknown): unknown {
  // The library would write a large whole number as a float.
  if (Number.isSafeInteger(value) && Math.abs(value as number) >= 2 ** 31) {
    return BigInt(value as number);
  }
  if (typeof value === 'bigint' && (value >= 2n ** 64n || value < -(2n ** 63n))) {
    throw new UnsupportedValueError('an integer beyond the 64 bits that MessagePack holds');
  }
  if (typeof value !== 'object' || value === null) return value;
  if (isTypedArray(value)) return rawBytes(value);

  const container = containerOf(value);
  switch (container.kind) {
    case 'tensor':
      return tensorToWire(container.tensor);
    case 'stand-in':
      return toWire(container.value);
    case 'list':
      return container.items.map(toWire);
    case 'record':
      return new Map(container.entries.map(([key, item]) => [key, toWire(item)]));
  }
}

function tensorToWire({ type, dims, data }: Tensor): unknown {
  return { type, dims, data: Array.isArray(data) ? data : rawBytes(data) };
}

function rawBytes(array: TypedArray): Buffer {
  return Buffer.from(array.buffer, array.byteOffset, array.byteLength);
}
