// Triton's dims leave out the batch dimension of a model that batches, and -1 is any size.

import type { TensorConfig, TritonConfig } from './pbtxt/config-schema.js';

export const batches = (config: TritonConfig): boolean => (config.max_batch_size ?? 0) > 0;

/** The shape that a client sends or receives. */
export function fullDims({ dims = [] }: TensorConfig, config: TritonConfig): number[] {
  return batches(config) ? [-1, ...dims] : dims;
}

/** The shape that the model itself sees. */
export function innerDims(tensor: TensorConfig, config: TritonConfig): number[] {
  return fullDims(tensor.reshape ? { dims: tensor.reshape.shape } : tensor, config);
}

export function dimsAgree(a: readonly number[], b: readonly number[]): boolean {
  return (
    a.length === b.length && a.every((dim, axis) => dim === b[axis] || dim < 0 || b[axis] === -1)
  );
}

export const shapeText = (dims: readonly number[]): string => `[${dims.join(', ')}]`;
