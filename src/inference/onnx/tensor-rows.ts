// Joins tensors along their batch dimension, and takes rows out of them.

import { allocate, sizeOf, type Tensor } from '../../formats/tensor/tensor.js';
import type { Tensors } from './model.js';

export function rowCountOf(tensors: Tensors): number {
  return Object.values(tensors)[0]?.dims[0] ?? 0;
}

/** A copy of each tensor's rows from `start` up to `end`. */
export function rowsBetween(tensors: Tensors, start: number, end: number): Tensors {
  return Object.fromEntries(
    Object.entries(tensors).map(([name, { type, dims, data }]) => {
      const width = sizeOf(dims.slice(1));
      return [
        name,
        { type, dims: dims.with(0, end - start), data: data.slice(start * width, end * width) },
      ];
    }),
  );
}

/** The parts have the same names, and differ only in their number of rows. */
export function joinRows(parts: readonly Tensors[]): Tensors {
  return Object.fromEntries(
    Object.keys(parts[0] ?? {}).map((name) => [
      name,
      concatenate(parts.map((part) => part[name] as Tensor)),
    ]),
  );
}

function concatenate(tensors: Tensor[]): Tensor {
  const { type, dims: own } = tensors[0] as Tensor;
  const dims = own.with(
    0,
    tensors.reduce((sum, part) => sum + (part.dims[0] ?? 0), 0),
  );
  if (type === 'string')
    return { type, dims, data: tensors.flatMap(({ data }) => data as string[]) };
  const data = allocate(type, sizeOf(dims)) as Uint8Array;
  let offset = 0;
  for (const tensor of tensors) {
    data.set(tensor.data as Uint8Array, offset);
    offset += tensor.data.length;
  }
  return { type, dims, data };
}
