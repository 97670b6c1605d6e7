// From the inputs of a KServe v2 request to instances.

import { elementAt, sizeOf, TYPED_ARRAYS, type TensorType } from '../../formats/tensor/tensor.js';
import { flatten, toTensor } from '../../formats/tensor/to-tensor.js';
import { TooManyError, type Allowance } from '../../formats/values/limits.js';
import { DATATYPES } from '../../formats/values/open-inference.js';
import { isRecord } from '../../formats/values/record.js';
import { messageOf } from '../../sdk/handler/errors.js';
import { badEnvelope, fromBase64, withBytes } from './envelope.js';

const MAX_DIMENSIONS = 64;
/** A value that came as one byte takes eight in a list, and so many of them weigh as an object does. */
const VALUES_PER_OBJECT = 32;

/** @param objects For the lists that an input's bytes unfold to. */
export function readInput(
  input: unknown,
  openInference: boolean,
  objects: Allowance,
): { name: string; data: unknown } {
  const { name, datatype, shape, data } = isRecord(input) ? input : {};
  if (!isRecord(input) || typeof name !== 'string')
    throw badEnvelope('each input must have a name');
  try {
    const type = DATATYPES.get(datatype as string);
    if (!type) throw new Error(`its datatype must be one of ${[...DATATYPES.keys()].join(', ')}`);
    if (Buffer.isBuffer(data) && type !== 'string')
      return { ...input, name, data: unfold(data, type, shape, objects) };
    if (!Array.isArray(data)) throw new Error('its data must be a list');
    if (openInference && data.length === 0 && !(Array.isArray(shape) && shape.includes(0))) {
      throw new Error(
        'it has no data. The frontend drops raw_input_contents; send contents instead',
      );
    }
    if (type === 'string') {
      // TorchServe's own examples give BYTES any shape, and its handlers expect the lone element.
      const elements = data.map(openInference ? fromBase64 : withBytes);
      return { ...input, name, data: elements.length === 1 ? elements[0] : elements };
    }
    const { elements } = flatten(data);
    toTensor(elements, type);
    const dims = dimsOf(shape, elements.length);
    // Only a float can be null by now.
    return { ...input, name, data: nest(dims, (index) => elements[index] ?? NaN) };
  } catch (error) {
    if (error instanceof TooManyError) throw error;
    throw badEnvelope(`input "${name}": ${messageOf(error).replace(/^Invalid request: /, '')}`);
  }
}

/** Gives the lists that the same values would be in JSON. */
function unfold(
  bytes: Buffer,
  type: Exclude<TensorType, 'string'>,
  shape: unknown,
  objects: Allowance,
): unknown {
  // A copy, since the body need not be aligned.
  const data = new TYPED_ARRAYS[type](new Uint8Array(bytes).buffer);
  const tensor = { type, dims: dimsOf(shape, data.length), data };
  objects.take(listsIn(tensor.dims) + Math.floor(data.length / VALUES_PER_OBJECT));
  return nest(tensor.dims, (index) => {
    const value = elementAt(tensor, index);
    return typeof value === 'bigint' && Number.isSafeInteger(Number(value)) ? Number(value) : value;
  });
}

/** Checks a shape against its data. One dimension may be -1, as in NumPy. */
function dimsOf(shape: unknown, count: number): number[] {
  const isDim = (dim: unknown): dim is number => Number.isInteger(dim) && Number(dim) >= -1;
  if (!Array.isArray(shape) || shape.length > MAX_DIMENSIONS || !shape.every(isDim)) {
    throw new Error(`its shape must be a list of at most ${MAX_DIMENSIONS} whole numbers`);
  }
  const free = shape.indexOf(-1);
  const dims = free < 0 ? shape : shape.with(free, count / -sizeOf(shape));
  if (!dims.every((dim) => Number.isInteger(dim) && dim >= 0) || sizeOf(dims) !== count) {
    throw new Error(`the shape [${shape.join(', ')}] does not fit its ${count} values`);
  }
  // Dimensions of 0 and 1 cost the client nothing, yet each needs its lists.
  if (listsIn(dims) > 4 * count + MAX_DIMENSIONS)
    throw new Error(`the shape [${shape.join(', ')}] is too sparse to unfold`);
  return dims;
}

function listsIn(dims: number[]): number {
  return dims.reduce((sum, _, depth) => sum + sizeOf(dims.slice(0, depth)), 0);
}

function nest(dims: number[], elementOf: (index: number) => unknown): unknown {
  let next = 0;
  const level = (depth: number): unknown => {
    const length = dims[depth];
    return length === undefined
      ? elementOf(next++)
      : Array.from({ length }, () => level(depth + 1));
  };
  return level(0);
}
