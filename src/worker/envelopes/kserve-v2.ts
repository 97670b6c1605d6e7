// The Open Inference Protocol, over REST and gRPC. As with Python, each input tensor is one
// instance, and its result becomes the output of the same name.

import { DATATYPES } from '../../formats/values/open-inference.js';
import { isRecord } from '../../formats/values/record.js';
import { sizeOf } from '../../formats/tensor/tensor.js';
import { flatten, toTensor } from '../../formats/tensor/to-tensor.js';
import { messageOf } from '../../sdk/handler/errors.js';
import { isGrpc } from '../replies/caller.js';
import { badEnvelope, fromBase64, objectBodyOf, withBytes, type Envelope } from './envelope.js';
import { outputsOf } from './kserve-v2-outputs.js';

const MAX_DIMENSIONS = 64;

export const kserveV2: Envelope = (data, exchange, context) => {
  const overGrpc = isGrpc(exchange.caller);
  let id = exchange.id;
  // For Open Inference gRPC the frontend parses the reply, and dies unless it has all of these.
  const response = (outputs: object[]): object => ({
    id,
    model_name: context.manifest?.model.modelName ?? context.modelName,
    model_version: context.manifest?.model.modelVersion ?? '1.0',
    outputs,
  });
  if (overGrpc) {
    exchange.wrapError = (error) => ({
      ...response([{ name: 'error', datatype: 'BYTES', shape: [1], data: [error] }]),
      error,
    });
  }

  const body = objectBodyOf(data);
  if (typeof body.id === 'string' && body.id.trim()) id = body.id;
  if (!Array.isArray(body.inputs)) throw badEnvelope('the body must have a list named "inputs"');
  // The frontend makes this body out of an Open Inference call. Other gRPC calls have no content type.
  const openInference =
    overGrpc && exchange.processor.getParameterContentType('body') === 'application/json';
  const inputs = body.inputs.map((input: unknown) => readInput(input, openInference));
  const names = inputs.map((input) => input.name);
  return {
    instances: inputs,
    wrap: (results) =>
      response(
        results.flatMap((result, index) => outputsOf(result, names[index] ?? '', openInference)),
      ),
  };
};

function readInput(input: unknown, openInference: boolean): { name: string; data: unknown } {
  const { name, datatype, shape, data } = isRecord(input) ? input : {};
  if (!isRecord(input) || typeof name !== 'string')
    throw badEnvelope('each input must have a name');
  try {
    const type = DATATYPES.get(datatype as string);
    if (!type) throw new Error(`its datatype must be one of ${[...DATATYPES.keys()].join(', ')}`);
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
    // Only a float can be null by now.
    const values = elements.includes(null) ? elements.map((element) => element ?? NaN) : elements;
    return { ...input, name, data: nest(values, dimsOf(shape, elements.length)) };
  } catch (error) {
    throw badEnvelope(`input "${name}": ${messageOf(error).replace(/^Invalid request: /, '')}`);
  }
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
  const lists = dims.reduce((sum, _, depth) => sum + sizeOf(dims.slice(0, depth)), 0);
  if (lists > 4 * count + MAX_DIMENSIONS)
    throw new Error(`the shape [${shape.join(', ')}] is too sparse to unfold`);
  return dims;
}

function nest(elements: unknown[], dims: number[]): unknown {
  let next = 0;
  const level = (depth: number): unknown => {
    const length = dims[depth];
    return length === undefined ? elements[next++] : Array.from({ length }, () => level(depth + 1));
  };
  return level(0);
}
