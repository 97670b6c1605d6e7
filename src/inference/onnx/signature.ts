// Reads what a client sent as tensors, and checks them against a model's inputs.

import { isUtf8 } from 'node:buffer';
import { DATATYPES } from '../../formats/values/open-inference.js';
import { isRecord } from '../../formats/values/record.js';
import { sizeOf, TYPED_ARRAYS, type Tensor, type TensorType } from '../../formats/tensor/tensor.js';
import { decodeText } from '../../formats/values/text.js';
import { flatten, toTensor } from '../../formats/tensor/to-tensor.js';
import { invalidInput, messageOf } from '../../sdk/handler/errors.js';
import type { TensorSpec } from './model.js';

/**
 * A value may be nested lists, raw little-endian bytes, `{type, dims, data}`, or a KServe v2 input.
 * @throws PredictionException with 400
 */
export function readTensor(value: unknown, spec: TensorSpec): Tensor {
  try {
    const tensor = isRecord(value)
      ? fromDescription(value, spec)
      : Buffer.isBuffer(value)
        ? fromBytes(value, spec.type, spec.dims)
        : toTensor(value, spec.type);
    // A model that states no dimensions takes a scalar, or any shape.
    const fits =
      spec.dims.length === tensor.dims.length &&
      spec.dims.every((dim, axis) => typeof dim === 'string' || dim === tensor.dims[axis]);
    if (fits || spec.dims.length === 0) return tensor;
    throw new Error(
      `its shape is [${tensor.dims.join(', ')}], and the model takes [${spec.dims.map((dim) => dim || '?').join(', ')}]`,
    );
  } catch (error) {
    return invalidInput(`"${spec.name}": ${messageOf(error)}`);
  }
}

function fromDescription(
  { type, datatype, dims, shape, data }: Record<string, unknown>,
  spec: TensorSpec,
): Tensor {
  const stated = datatype ?? type ?? spec.type;
  if ((DATATYPES.get(stated as string) ?? stated) !== spec.type) {
    throw new Error(`its type is ${JSON.stringify(stated)}, and the model takes ${spec.type}`);
  }
  const sizes = shape ?? dims;
  if (!Array.isArray(sizes) || !sizes.every((size) => Number.isInteger(size) && size >= -1)) {
    throw new Error('expected nested lists, or an object with a shape and data');
  }
  const open = (sizes as number[]).map((size) => (size < 0 ? '' : size));
  if (Buffer.isBuffer(data) && spec.type !== 'string') return fromBytes(data, spec.type, open);
  const elements = flatten(data).elements.map((element) =>
    Buffer.isBuffer(element) ? textIn(element) : element,
  );
  return { ...toTensor(elements, spec.type), dims: settled(open, elements.length) };
}

/** A byte-order mark is a character of a UTF-8 element, as it would be in JSON. */
function textIn(bytes: Buffer): string {
  const text = isUtf8(bytes) ? bytes.toString() : decodeText(bytes);
  if (text === undefined) throw new Error('it holds bytes that are not UTF-8 text');
  return text;
}

function fromBytes(bytes: Buffer, type: TensorType, dims: TensorSpec['dims']): Tensor {
  if (type === 'string') throw new Error('strings cannot be sent as raw bytes');
  const Values = TYPED_ARRAYS[type];
  if (bytes.length % Values.BYTES_PER_ELEMENT !== 0)
    throw new Error(`${bytes.length} bytes are not a whole number of ${type} values`);
  // A copy, since the body need not be aligned.
  const data = new Values(new Uint8Array(bytes).buffer);
  return { type, dims: settled(dims, data.length), data };
}

/** Works out the one dimension that may be open. */
function settled(dims: TensorSpec['dims'], count: number): number[] {
  const known = dims.filter((dim) => typeof dim === 'number');
  if (dims.length - known.length > 1)
    throw new Error('several dimensions vary, so send it as {"dims": [...], "data": ...}');
  const result = dims.map((dim) => (typeof dim === 'number' ? dim : count / sizeOf(known)));
  if (result.every(Number.isInteger) && sizeOf(result) === count) return result;
  throw new Error(
    `${count} values do not fit the shape [${dims.map((dim) => (dim === '' ? '?' : dim)).join(', ')}]`,
  );
}
