import { inspect } from 'node:util';
import { toFloat16 } from './float16.js';
import { allocate, type Tensor, type TensorType } from './tensor.js';

/** A value that JSON can hold and a tensor cannot. It comes from a request, which gets a 400. */
export class UnfitValueError extends TypeError {}

/** The runtime would read a string only up to its first NUL. */
export function checkText(text: unknown): void {
  if (typeof text !== 'string' || !text.includes('\0')) return;
  throw new UnfitValueError(
    `${inspect(text, { maxStringLength: 40 })} holds a NUL character, at which ONNX Runtime's Node binding would cut it`,
  );
}

/** The shape and row-major elements of nested arrays. A lone value has no dimensions. */
export function flatten(nested: unknown): { dims: number[]; elements: unknown[] } {
  const dims: number[] = [];
  for (let level = nested; isList(level); level = level[0]) dims.push(level.length);

  const elements: unknown[] = [];
  const visit = (value: unknown, depth: number): void => {
    if ((isList(value) ? value.length : undefined) !== dims[depth]) {
      throw new TypeError(`The nested lists are uneven; they start as [${dims.join(', ')}]`);
    }
    if (isList(value)) for (const item of value) visit(item, depth + 1);
    else elements.push(value);
  };
  visit(nested, 0);
  return { dims, elements };
}

/**
 * Builds a tensor from nested arrays. In a float tensor, null is NaN.
 * Throws a TypeError for a value that `type` cannot hold, and for a string with a NUL.
 */
export function toTensor<Type extends TensorType>(nested: unknown, type: Type): Tensor<Type> {
  const { dims, elements } = flatten(nested);
  const data = allocate(type, elements.length);
  const cells = data as unknown[];
  elements.forEach((element, index) => {
    const stored = storedForm(element, type);
    if (stored !== undefined) cells[index] = stored;
    // Integer arrays wrap and truncate in silence.
    if (stored === undefined || (type.includes('int') && cells[index] !== stored)) {
      throw new TypeError(`${inspect(element, { maxStringLength: 40 })} is not a valid ${type}`);
    }
  });
  return { type, dims, data };
}

function storedForm(element: unknown, type: TensorType): number | bigint | string | undefined {
  if (element === null) {
    if (type.startsWith('float')) return storedForm(NaN, type);
    throw new UnfitValueError(`null is not a valid ${type}; only a float can be missing, as NaN`);
  }
  if (type === 'string') {
    checkText(element);
    return typeof element === 'string' ? element : undefined;
  }
  if (type === 'bool') {
    return [true, false, 0, 1].includes(element as number) ? Number(element) : undefined;
  }
  if (typeof element !== 'number' && typeof element !== 'bigint') return undefined;
  if (type === 'int64' || type === 'uint64') {
    return typeof element === 'bigint' || Number.isInteger(element) ? BigInt(element) : undefined;
  }
  return type === 'float16' ? toFloat16(Number(element)) : Number(element);
}

function isList(value: unknown): value is unknown[] {
  return Array.isArray(value) || (ArrayBuffer.isView(value) && !(value instanceof Uint8Array));
}
