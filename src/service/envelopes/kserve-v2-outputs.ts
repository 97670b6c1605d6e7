import { isRecord } from '../../bodies/record.js';
import {
  isTensor,
  isTypedArray,
  toFloat32,
  vectorOf,
  type Tensor,
  type TensorType,
} from '../../bodies/tensor.js';
import { flatten } from '../../bodies/to-tensor.js';
import { withoutBytes } from './envelope.js';

export const DATATYPES = new Map<string, TensorType>([
  ['BOOL', 'bool'],
  ['UINT8', 'uint8'],
  ['UINT16', 'uint16'],
  ['UINT32', 'uint32'],
  ['UINT64', 'uint64'],
  ['INT8', 'int8'],
  ['INT16', 'int16'],
  ['INT32', 'int32'],
  ['INT64', 'int64'],
  ['FP16', 'float16'],
  ['FP32', 'float32'],
  ['FP64', 'float64'],
  ['BYTES', 'string'],
]);

interface Output {
  name: string;
  datatype: string;
  shape: readonly number[];
  /** Flat. */
  data: unknown;
}

/** A result is one output under its input's name, or, as an object of tensors, one for each. */
export function outputsOf(result: unknown, name: string, openInference: boolean): Output[] {
  const named = isRecord(result) && !isTensor(result) ? Object.entries(result) : [];
  if (named.length > 0 && named.every((entry): entry is [string, Tensor] => isTensor(entry[1]))) {
    return named.map(([key, tensor]) => fromTensor(tensor, key, openInference));
  }
  if (isTensor(result)) return [fromTensor(result, name, openInference)];
  if (isTypedArray(result) && !(result instanceof Uint8Array))
    return [fromTensor(vectorOf(result), name, openInference)];

  const { dims, elements } = flatten(result);
  const shape = dims.length > 0 ? dims : [1];
  return [{ name, datatype: datatypeOf(elements), shape, data: elements.map(withoutBytes) }];
}

function fromTensor(tensor: Tensor, name: string, openInference: boolean): Output {
  const { type, dims, data } = tensor;
  // gRPC has no field for half floats.
  if (type === 'float16' && openInference) {
    return { name, datatype: 'FP32', shape: dims, data: toFloat32(tensor) };
  }
  const [datatype = 'BYTES'] = [...DATATYPES].find(([, known]) => known === type) ?? [];
  return { name, datatype, shape: dims, data: { type, dims: [data.length], data } };
}

function datatypeOf(elements: unknown[]): string {
  const isNumeric = (element: unknown): element is number | bigint =>
    typeof element === 'number' || typeof element === 'bigint';
  if (elements.length === 0) return 'FP64';
  if (elements.every((element) => typeof element === 'boolean')) return 'BOOL';
  if (!elements.every(isNumeric)) return 'BYTES';
  if (!elements.every((element) => typeof element === 'bigint' || Number.isSafeInteger(element)))
    return 'FP64';
  if (elements.every((element) => element >= -(2n ** 63n) && element < 2n ** 63n)) return 'INT64';
  return elements.every((element) => element >= 0 && element < 2n ** 64n) ? 'UINT64' : 'FP64';
}
