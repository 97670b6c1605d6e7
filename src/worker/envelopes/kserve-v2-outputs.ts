import { outputOf, type Output } from '../../formats/values/open-inference.js';
import { isRecord } from '../../formats/values/record.js';
import {
  isTensor,
  isTypedArray,
  toFloat32,
  vectorOf,
  type Tensor,
} from '../../formats/tensor/tensor.js';
import { flatten } from '../../formats/tensor/to-tensor.js';
import { withoutBytes } from './envelope.js';

/** A result is one output under its input's name, or, as an object of tensors, one for each. */
export function outputsOf(result: unknown, name: string, openInference: boolean): Output[] {
  const named = isRecord(result) ? Object.entries(result) : [];
  if (
    isRecord(result) &&
    !isTensor(result) &&
    named.every((entry): entry is [string, Tensor] => isTensor(entry[1]))
  ) {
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
  // gRPC has no field for half floats.
  const widens = tensor.type === 'float16' && openInference;
  return outputOf(widens ? { ...tensor, type: 'float32', data: toFloat32(tensor) } : tensor, name);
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
