import { isUtf8 } from 'node:buffer';
import { stringifyJson } from '../../formats/values/json-write.js';
import { outputOf, type Output, type V2Request } from '../../formats/values/open-inference.js';
import { isRecord } from '../../formats/values/record.js';
import {
  isTensor,
  isTypedArray,
  toFloat32,
  vectorOf,
  type Tensor,
} from '../../formats/tensor/tensor.js';
import { flatten } from '../../formats/tensor/to-tensor.js';
import { badEnvelope, withoutBytes } from './envelope.js';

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

  const { dims, elements } = elementsOf(result);
  const shape = dims.length > 0 ? dims : [1];
  const datatype = datatypeOf(elements);
  // For Open Inference gRPC, the frontend itself writes each element as JSON.
  const data = elements.map(datatype === 'BYTES' && !openInference ? textOf : withoutBytes);
  return [{ name, datatype, shape, data }];
}

/**
 * Those that a request's `outputs` name, or all if it names none.
 * @throws PredictionException with 400
 */
export function requestedOf(outputs: Output[], { outputs: requested }: V2Request): Output[] {
  if (requested.length === 0) return outputs;
  const datatypes = new Map(outputs.map(({ name, datatype }) => [name, datatype]));
  for (const { name, parameters } of requested) {
    if (!datatypes.has(name)) {
      const given = outputs.map((output) => `"${output.name}"`).join(', ');
      throw badEnvelope(`the model has no output "${name}"; it gives ${given || 'none'}`);
    }
    if (parameters.classification && datatypes.get(name) !== 'BYTES')
      throw badEnvelope(`this model's handler gives no classification of "${name}"`);
  }
  const names = new Set(requested.map(({ name }) => name));
  return outputs.filter(({ name }) => names.has(name));
}

/** Lists of objects can differ in length, as the entities of several texts do. Each is then one element. */
function elementsOf(result: unknown): ReturnType<typeof flatten> {
  try {
    return flatten(result);
  } catch (uneven) {
    const holdsObjects = (list: unknown): boolean => Array.isArray(list) && list.every(isRecord);
    if (!Array.isArray(result) || !result.every(holdsObjects)) throw uneven;
    return { dims: [result.length], elements: result };
  }
}

/** No JSON string can hold bytes that are not UTF-8, so those stay `{b64}`. */
function textOf(element: unknown): unknown {
  if (element instanceof Date) return element.toJSON();
  if (element instanceof Uint8Array)
    return isUtf8(element) ? Buffer.from(element).toString() : withoutBytes(element);
  return typeof element === 'string' ? element : stringifyJson(element, { indent: 0 });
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
