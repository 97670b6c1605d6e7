// An instance of KServe v1 is one row: tensors without their batch dimension, in and out.

import { unstack, type Tensor } from '../../formats/tensor/tensor.js';
import { isRecord } from '../../formats/values/record.js';
import { decodeText } from '../../formats/values/text.js';
import { asJson } from '../../sdk/handler/body.js';
import { PredictionException } from '../../sdk/handler/errors.js';
import { mapsOf } from './map-outputs.js';
import type { OnnxModel, Tensors, TensorSpec } from './model.js';

/**
 * The inputs by name with the batch dimension put back. Undefined unless the instance is a row, which
 * has one dimension fewer than the model takes. So no tensor in its full shape is taken for one.
 */
export function batchOfRow(
  instance: unknown,
  { inputs, optionalInputs }: OnnxModel,
): Record<string, unknown> | undefined {
  if (!isRecord(instance) && inputs.length !== 1) return undefined;
  const given = isRecord(instance) ? instance : { [inputs[0]?.name ?? '']: instance };
  let batch: Record<string, unknown> | undefined;
  for (const spec of [...inputs, ...optionalInputs]) {
    if (!Object.hasOwn(given, spec.name)) continue;
    const [size] = spec.dims;
    // As in PyTorch's RNNs, where time comes first. A new first dimension would cut the sequence up.
    if (spec.dims.findIndex((dim) => /^batch/i.test(String(dim))) > 0) return undefined;
    const value = textIfBytes(given[spec.name], spec);
    if ((typeof size === 'string' || size === 1) && rankOf(value) === spec.dims.length - 1)
      batch = { ...(batch ?? given), [spec.name]: [value] };
    else if (
      typeof size === 'string' &&
      inputs.includes(spec) &&
      rankOf(value) === spec.dims.length
    )
      return undefined;
  }
  return batch;
}

/** Whether an instance is the text for a model that takes a list of texts, and not such a list in JSON. */
export function isTextRow(instance: unknown, { inputs: [only, ...others] }: OnnxModel): boolean {
  if (only?.type !== 'string' || only.dims.length !== 1 || others.length > 0) return false;
  if (typeof instance !== 'string' && !Buffer.isBuffer(instance)) return false;
  const json = asJson(instance);
  if (Array.isArray(json)) return !json.every((item) => typeof item === 'string');
  return !isRecord(json) || !(Object.hasOwn(json, only.name) || Array.isArray(json.inputs));
}

/** As in TensorFlow Serving: the row of a model's only output, or the rows of several by name. */
export function predictionOf(outputs: Tensors, specs: readonly TensorSpec[]): unknown {
  const rows = specs.flatMap((spec) => {
    const tensor = outputs[spec.name];
    return tensor ? [[spec.name, rowOf(tensor, spec)] as const] : [];
  });
  const failure = rows.find(([, row]) => row instanceof PredictionException);
  if (failure) return failure[1];
  return rows.length === 1 ? rows[0]?.[1] : Object.fromEntries(rows);
}

function rowOf(tensor: Tensor, { name, dims, keys }: TensorSpec): unknown {
  if (keys) return mapsOf(tensor, keys)[0];
  const [length] = tensor.dims;
  if (length === 1) return unstack(tensor)[0];
  if (length === undefined || typeof dims[0] === 'number') return tensor;
  return new PredictionException(
    `Invalid input: for one row, the output "${name}" has ${length}. Send each instance in its full shape, with the batch dimension`,
    400,
  );
}

function textIfBytes(value: unknown, { type }: TensorSpec): unknown {
  return type === 'string' && Buffer.isBuffer(value) ? (decodeText(value) ?? value) : value;
}

/** Undefined for bytes and for a tensor that states its own shape. */
function rankOf(value: unknown): number | undefined {
  if (!Array.isArray(value)) return typeof value === 'object' && value !== null ? undefined : 0;
  let rank = 0;
  for (let level: unknown = value; Array.isArray(level); level = level[0]) rank++;
  return rank;
}
