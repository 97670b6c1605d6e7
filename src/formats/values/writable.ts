// Which results can be written, for JSON and MessagePack alike.

import { MAX_DEPTH, TooLargeError, UnsupportedValueError } from './limits.js';
import { isPlainNumber } from './number-text.js';
import { isTensor, isTypedArray, sizeOf, vectorOf, type Tensor } from '../tensor/tensor.js';

export type Container =
  | { kind: 'tensor'; tensor: Tensor }
  | { kind: 'list'; items: unknown[] }
  | { kind: 'record'; entries: [string, unknown][] }
  | { kind: 'stand-in'; value: unknown };

/** How an object is written. As in `JSON.stringify`, a key whose value is undefined is absent. */
export function containerOf(value: object): Container {
  if (Array.isArray(value)) return { kind: 'list', items: value };
  if (isTypedArray(value)) return { kind: 'tensor', tensor: vectorOf(value) };
  if (isTensor(value)) {
    if (sizeOf(value.dims) === value.data.length) return { kind: 'tensor', tensor: value };
    const shape = value.dims.join(', ');
    throw new UnsupportedValueError(`a tensor of [${shape}] with ${value.data.length} values`);
  }
  if (value instanceof Date && Number.isNaN(value.getTime())) {
    throw new UnsupportedValueError('an invalid Date');
  }
  if ('toJSON' in value && typeof value.toJSON === 'function') {
    return { kind: 'stand-in', value: (value as { toJSON(): unknown }).toJSON() };
  }
  const tag = Object.prototype.toString.call(value).slice(8, -1);
  if (tag !== 'Object' && tag !== 'Map') throw new UnsupportedValueError(`a value of type ${tag}`);
  const entries =
    value instanceof Map
      ? Array.from(value, ([key, item]): [string, unknown] => [keyText(key), item])
      : Object.entries(value);
  return { kind: 'record', entries: entries.filter(([, item]) => item !== undefined) };
}

function keyText(key: unknown): string {
  if (key === null || ['string', 'number', 'bigint', 'boolean'].includes(typeof key)) {
    return String(key);
  }
  throw new UnsupportedValueError(`a Map key of type ${typeof key}`);
}

/**
 * Checks a whole result before any of it is written, and tells whether `JSON.stringify` would
 * write it correctly. Stops as soon as the output is sure to exceed `maxBytes`: indenting alone
 * can make a deeply nested request a thousand times larger.
 */
export function inspectResult(result: unknown, indent: number, maxBytes: number): 'plain' | 'rich' {
  let bytes = 0;
  let verdict: 'plain' | 'rich' = 'plain';

  const visit = (value: unknown, depth: number): void => {
    bytes += 1 + depth * indent + (typeof value === 'string' ? value.length : 0);
    if (bytes > maxBytes) throw new TooLargeError();
    if (typeof value === 'string' || typeof value === 'boolean' || value === null) return;
    if (typeof value === 'number' || typeof value === 'bigint') {
      if (typeof value === 'bigint' || !isPlainNumber(value)) verdict = 'rich';
      return;
    }
    if (typeof value !== 'object')
      throw new UnsupportedValueError(`a value of type ${typeof value}`);
    if (depth >= 2 * MAX_DEPTH) throw new UnsupportedValueError('a cycle, or too deep a nesting');

    if (Array.isArray(value)) {
      // Long lists are mostly numbers, which are not worth a call each.
      let numbers = 0;
      for (let index = 0; index < value.length; index++) {
        const item: unknown = value[index];
        if (typeof item === 'number' && isPlainNumber(item)) numbers++;
        else visit(item, depth + 1);
      }
      bytes += numbers * (1 + (depth + 1) * indent);
    } else if (isBareRecord(value)) {
      for (const key in value) if (value[key] !== undefined) visit(value[key], depth + 1);
    } else {
      verdict = 'rich';
      const container = containerOf(value);
      if (container.kind === 'stand-in') visit(container.value, depth + 1);
      if (container.kind === 'record')
        for (const [, item] of container.entries) visit(item, depth + 1);
      if (container.kind === 'tensor') bytes += sizeOf(container.tensor.dims.filter(Boolean));
    }
    if (bytes > maxBytes) throw new TooLargeError();
  };
  visit(result, 0);
  return verdict;
}

function isBareRecord(value: object): value is Record<string, unknown> {
  const prototype: unknown = Object.getPrototypeOf(value);
  if (prototype !== Object.prototype && prototype !== null) return false;
  return typeof (value as { toJSON?: unknown }).toJSON !== 'function' && !isTensor(value);
}
