// JSON as Python's `json.dumps` writes it, and never with a value changed in silence.

import { float32Text } from './float32-text.js';
import { floatText, numberText } from './number-text.js';
import { elementAt, toFloat32, type Tensor } from '../tensor/tensor.js';
import { containerOf, inspectResult } from './writable.js';

export interface JsonOptions {
  /** Spaces per level; 0 writes one compact line. */
  indent?: number;
  maxBytes?: number;
}

const NOT_ASCII = /[\u007f-\uffff]/g;

/**
 * The result is ASCII, so its length is its size in bytes.
 * @throws UnsupportedValueError or TooLargeError
 */
export function stringifyJson(value: unknown, options: JsonOptions = {}): string {
  const { indent = 2, maxBytes = Infinity } = options;
  const text =
    inspectResult(value, indent, maxBytes) === 'plain'
      ? JSON.stringify(value, null, indent)
      : write(value, indent === 0 ? '' : '\n', ' '.repeat(indent));
  if (Buffer.byteLength(text) === text.length && !text.includes('\u007f')) return text;
  return text.replace(NOT_ASCII, escapeForJson);
}

export function escapeForJson(char: string): string {
  return `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`;
}

function write(value: unknown, margin: string, step: string): string {
  if (typeof value === 'number') return numberText(value);
  if (typeof value === 'bigint') return String(value);
  if (typeof value !== 'object' || value === null) return JSON.stringify(value);

  const container = containerOf(value);
  const inner = margin + step;
  const wrap = (open: string, members: string[], close: string): string =>
    members.length === 0 ? open + close : open + inner + members.join(`,${inner}`) + margin + close;
  switch (container.kind) {
    case 'tensor':
      return writeTensor(container.tensor);
    case 'stand-in':
      return write(container.value, margin, step);
    case 'list':
      return wrap(
        '[',
        container.items.map((item) => write(item, inner, step)),
        ']',
      );
    case 'record': {
      const colon = step ? ': ' : ':';
      const members = container.entries.map(
        ([key, item]) => JSON.stringify(key) + colon + write(item, inner, step),
      );
      return wrap('{', members, '}');
    }
  }
}

function writeTensor(tensor: Tensor): string {
  const { type, dims } = tensor;
  const floats = type === 'float32' || type === 'float16' ? toFloat32(tensor) : undefined;
  let next = 0;
  const element = (): string => {
    const value = elementAt(tensor, next++);
    if (typeof value === 'string') return JSON.stringify(value);
    return type === 'float64' ? floatText(value as number) : String(value);
  };
  const members = (depth: number): string => {
    const length = dims[depth] ?? 1;
    const isInnermost = depth >= dims.length - 1;
    if (isInnermost && floats) return float32Text(floats.subarray(next, (next += length)));
    let text = '';
    for (let index = 0; index < length; index++)
      text += (index ? ',' : '') + (isInnermost ? element() : `[${members(depth + 1)}]`);
    return text;
  };
  return dims.length === 0 ? members(0) : `[${members(0)}]`;
}
