// Runs the modules that follow the pooling in a sentence-transformers model.

import { readSafetensors, type Weights } from '../../formats/model-dir/safetensors.js';
import { normalize } from './pooling.js';
import type { Layer } from './sentence-settings.js';

type Step = (vector: Float32Array) => Float32Array;

/** That of torch.nn.LayerNorm. */
const EPSILON = 1e-5;

export function loadLayer(layer: Layer): Step {
  if (layer.kind === 'Normalize') return normalize;
  const tensors = readSafetensors(layer.weights);
  const find = (name: string, dims: (number | undefined)[]): Weights => {
    const found = tensors.get(name);
    const fits = found?.dims.every((dim, axis) => dim === (dims[axis] ?? dim));
    if (found && fits && found.dims.length === dims.length) return found;
    const shape = dims.map((dim) => dim ?? 'n').join(', ');
    throw new Error(`${layer.weights} has no ${name} of the shape [${shape}]`);
  };
  const taking =
    (width: number | undefined, step: Step): Step =>
    (vector) => {
      if (vector.length === width) return step(vector);
      throw new Error(
        `The ${layer.kind} module of ${layer.weights} takes ${width} values, and is given ${vector.length}`,
      );
    };

  if (layer.kind === 'LayerNorm') {
    const scale = find('norm.weight', [undefined]);
    const shift = find('norm.bias', scale.dims);
    return taking(scale.dims[0], (vector) => layerNorm(vector, scale.data, shift.data));
  }
  const matrix = find('linear.weight', [undefined, undefined]);
  const [rows, columns] = matrix.dims;
  const bias = tensors.has('linear.bias') ? find('linear.bias', [rows]).data : [];
  const projection =
    layer.isResidual && rows !== columns ? find('residual.weight', matrix.dims) : undefined;
  return taking(columns, (vector) => {
    const residual = projection ? multiply(projection, vector) : layer.isResidual ? vector : [];
    return multiply(matrix, vector).map(
      (sum, at) => layer.activation(sum + (bias[at] ?? 0)) + (residual[at] ?? 0),
    );
  });
}

function multiply({ dims: [rows = 0], data }: Weights, vector: Float32Array): Float32Array {
  const result = new Float32Array(rows);
  const width = vector.length;
  for (let row = 0; row < rows; row++) {
    let sum = 0;
    for (let at = 0; at < width; at++)
      sum += (data[row * width + at] as number) * (vector[at] as number);
    result[row] = sum;
  }
  return result;
}

function layerNorm(vector: Float32Array, scale: Float32Array, shift: Float32Array): Float32Array {
  const mean = vector.reduce((sum, value) => sum + value, 0) / vector.length;
  const variance = vector.reduce((sum, value) => sum + (value - mean) ** 2, 0) / vector.length;
  const deviation = Math.sqrt(variance + EPSILON);
  return vector.map(
    (value, at) => ((value - mean) / deviation) * (scale[at] ?? 1) + (shift[at] ?? 0),
  );
}
