// Triton's classification extension to KServe v2: an output's highest values, with their labels.

import { resolve } from 'node:path';
import { isRecord } from '../../formats/values/record.js';
import { elementAt, sizeOf, unstack, type Tensor } from '../../formats/tensor/tensor.js';
import type { Context } from '../../sdk/handler/context.js';
import { invalidInput } from '../../sdk/handler/errors.js';
import { labelsByClass } from './labels.js';
import type { TensorSpec } from './model.js';
import { topK } from './scores.js';

/** How many classes an item of a request's `outputs` asks for, if any. */
export function classCountOf(requested: unknown, { name, type }: TensorSpec): number | undefined {
  const count =
    isRecord(requested) && isRecord(requested.parameters)
      ? requested.parameters.classification
      : undefined;
  if (count === undefined || count === null || count === 0) return undefined;
  if (!Number.isInteger(count) || Number(count) < 0)
    invalidInput(`the classification of "${name}" must be a number of classes`);
  if (type === 'string') invalidInput(`the output "${name}" is text, so it has no classes`);
  return count as number;
}

/** `value:index:label`, highest first, for each row. */
export function classify(
  tensor: Tensor,
  count: number,
  labels: ReadonlyMap<number, string>,
): Tensor {
  const hasRows = tensor.dims.length > 1;
  const rows = (hasRows ? unstack(tensor) : [tensor]).map((row) => {
    const scores = Float64Array.from({ length: row.data.length }, (_, index) =>
      Number(elementAt(row, index)),
    );
    return topK(scores, count).map(({ index, score }) => {
      const value = row.type.includes('float') ? score.toFixed(6) : row.data[index];
      const label = labels.get(index);
      return `${value}:${index}${label === undefined ? '' : `:${label}`}`;
    });
  });
  const width = rows[0]?.length ?? 0;
  return { type: 'string', dims: hasRows ? [rows.length, width] : [width], data: rows.flat() };
}

const labelsByOutput = new WeakMap<TensorSpec, Map<number, string>>();

/** An output's own keys, else the labels of its file in `handler.labels`. Without that setting, the model's own. */
export function labelsOf(output: TensorSpec, context: Context): ReadonlyMap<number, string> {
  const labels = labelsByOutput.get(output) ?? readLabels(output, context);
  labelsByOutput.set(output, labels);
  return labels;
}

function readLabels(
  { name, dims, keys }: TensorSpec,
  { modelDir, modelYamlConfig }: Context,
): Map<number, string> {
  if (keys) return new Map(keys.map(String).entries());
  const row = dims.length > 1 ? dims.slice(1) : dims;
  const isFixed = row.length > 0 && row.every((dim) => typeof dim === 'number');
  const classes = isFixed ? sizeOf(row) : '';
  const files = modelYamlConfig.handler?.labels;
  if (!isRecord(files)) return labelsByClass(modelDir, classes);
  const file = files[name];
  if (typeof file !== 'string') return new Map();
  return labelsByClass(modelDir, classes, resolve(modelDir, file));
}
