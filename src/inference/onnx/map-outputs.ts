// A ZipMap's maps, made again from the scores that the graph gives in their place.

import { toFloat32, type Tensor } from '../../formats/tensor/tensor.js';
import { stringifyJson } from '../../formats/values/json-write.js';
import type { Tensors, TensorSpec } from './model.js';

type Keys = NonNullable<TensorSpec['keys']>;

/** One for each row. */
export function mapsOf(scores: Tensor, keys: Keys): Map<string, number>[] {
  const values = toFloat32(scores);
  return Array.from(
    { length: values.length / keys.length },
    (_, row) =>
      new Map(keys.map((key, column) => [String(key), values[row * keys.length + column] ?? NaN])),
  );
}

/** KServe v2 has no datatype for a map, so there each is a JSON text. */
export function mapTextsOf(scores: Tensor, keys: Keys): Tensor {
  const data = mapsOf(scores, keys).map((map) => stringifyJson(map, { indent: 0 }));
  return { type: 'string', dims: [data.length], data };
}

/** The outputs, with each that has keys in the form that `write` gives it. */
export function withMaps<Form>(
  outputs: Tensors,
  specs: readonly TensorSpec[],
  write: (scores: Tensor, keys: Keys) => Form,
): Record<string, Tensor | Form> {
  let result: Record<string, Tensor | Form> = outputs;
  for (const { name, keys } of specs) {
    const scores = outputs[name];
    if (keys && scores) result = { ...result, [name]: write(scores, keys) };
  }
  return result;
}
