import { fromFloat16 } from './float16.js';

export const TYPED_ARRAYS = {
  float32: Float32Array,
  float64: Float64Array,
  float16: Uint16Array,
  int8: Int8Array,
  int16: Int16Array,
  int32: Int32Array,
  int64: BigInt64Array,
  uint8: Uint8Array,
  uint16: Uint16Array,
  uint32: Uint32Array,
  uint64: BigUint64Array,
  bool: Uint8Array,
} as const;

/** How each element type is stored. `float16` is its bits; `bool` is 0 or 1. */
export interface TensorData {
  float32: Float32Array;
  float64: Float64Array;
  float16: Uint16Array;
  int8: Int8Array;
  int16: Int16Array;
  int32: Int32Array;
  int64: BigInt64Array;
  uint8: Uint8Array;
  uint16: Uint16Array;
  uint32: Uint32Array;
  uint64: BigUint64Array;
  bool: Uint8Array;
  string: string[];
}

export type TensorType = keyof TensorData;

/** Row-major values and their shape. ONNX Runtime's own tensors fit this too. */
export interface Tensor<Type extends TensorType = TensorType> {
  readonly type: Type;
  readonly dims: readonly number[];
  readonly data: TensorData[Type];
}

export type TypedArray = TensorData[Exclude<TensorType, 'string'>];
export type Element = number | bigint | boolean | string;

export function isTypedArray(value: unknown): value is TypedArray {
  return ArrayBuffer.isView(value) && !(value instanceof DataView);
}

export function isTensor(value: unknown): value is Tensor {
  if (typeof value !== 'object' || value === null) return false;
  const { type, dims } = value as Partial<Tensor>;
  if (typeof type !== 'string' || !Array.isArray(dims)) return false;
  const { data } = value as Partial<Tensor>;
  if (type === 'string') return Array.isArray(data) && data.length === sizeOf(dims);
  return Object.hasOwn(TYPED_ARRAYS, type) && isTypedArray(data);
}

export function sizeOf(dims: readonly number[]): number {
  return dims.reduce((size, dim) => size * dim, 1);
}

export function allocate<Type extends TensorType>(type: Type, size: number): TensorData[Type] {
  const storage: TensorType = type;
  const data =
    storage === 'string' ? new Array<string>(size).fill('') : new TYPED_ARRAYS[storage](size);
  return data as TensorData[Type];
}

/** A typed array as a tensor of one dimension. */
export function vectorOf(data: TypedArray): Tensor {
  const name = data[Symbol.toStringTag].replace(/Big|Clamped|Array/g, '').toLowerCase();
  // A native Float16Array holds values, where a tensor holds their bits.
  const bits = name === 'float16' && new Uint16Array(data.buffer, data.byteOffset, data.length);
  return { type: name as TensorType, dims: [data.length], data: bits || data };
}

export function elementAt({ type, data }: Tensor, index: number): Element {
  const stored = data[index] as number | bigint | string;
  if (type === 'bool') return stored !== 0;
  return type === 'float16' ? fromFloat16(stored as number) : stored;
}

/** The values as floats, whatever the element type. Float32 data is not copied. */
export function toFloat32(tensor: Tensor): Float32Array {
  if (tensor.data instanceof Float32Array) return tensor.data;
  return Float32Array.from({ length: tensor.data.length }, (_, index) =>
    Number(elementAt(tensor, index)),
  );
}

/** Joins tensors of one type and shape along a new first dimension. */
export function stack<Type extends TensorType>(rows: readonly Tensor<Type>[]): Tensor<Type> {
  const [first] = rows;
  if (!first) throw new RangeError('Cannot stack no tensors');
  const describe = ({ type, dims }: Tensor): string => `${type}[${dims.join(', ')}]`;
  const odd = rows.find((row) => describe(row) !== describe(first));
  if (odd) throw new RangeError(`Cannot stack ${describe(odd)} on ${describe(first)}`);

  const dims = [rows.length, ...first.dims];
  if (rows.length === 1) return { type: first.type, dims, data: first.data };
  if (first.type === 'string') {
    const data = rows.flatMap((row) => row.data as string[]);
    return { type: first.type, dims, data: data as TensorData[Type] };
  }
  const data = allocate(first.type, sizeOf(dims));
  rows.forEach((row, index) => {
    (data as Uint8Array).set(row.data as Uint8Array, index * first.data.length);
  });
  return { type: first.type, dims, data };
}

/** Splits a tensor along its first dimension. The rows share its memory. */
export function unstack<Type extends TensorType>(tensor: Tensor<Type>): Tensor<Type>[] {
  const [length, ...dims] = tensor.dims;
  if (length === undefined) throw new RangeError('Cannot split a tensor that has no dimensions');
  const size = sizeOf(dims);
  const all: TensorData[TensorType] = tensor.data;
  return Array.from({ length }, (_, row) => {
    const [start, end] = [row * size, (row + 1) * size];
    const data = Array.isArray(all) ? all.slice(start, end) : all.subarray(start, end);
    return { type: tensor.type, dims, data: data as TensorData[Type] };
  });
}
