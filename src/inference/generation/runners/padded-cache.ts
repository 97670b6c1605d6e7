// Between a store's rows and the `[batch, heads, positions, width]` tensors of Optimum's graphs.

import { allocate, TYPED_ARRAYS, type Tensor } from '../../../formats/tensor/tensor.js';
import type { Tensors, TensorSpec } from '../../onnx/model.js';
import { pathTo, type Head, type TokenStore } from '../cache/token-store.js';

/** A text in a batch. */
export interface Placed {
  store: TokenStore;
  head: Head;
  /** The padding before it. */
  offset: number;
}

/** The bytes that one head keeps for a token. */
function headBytes({ type, dims }: TensorSpec): number {
  return Number(dims[3]) * TYPED_ARRAYS[type as keyof typeof TYPED_ARRAYS].BYTES_PER_ELEMENT;
}

export function rowBytes(spec: TensorSpec): number {
  return Number(spec.dims[1]) * headBytes(spec);
}

/** Values are copied as 16-bit words, which suits every float type and changes no bit. */
function wordsOf(data: Tensor['data']): Uint16Array {
  const { buffer, byteOffset, byteLength } = data as Uint8Array;
  return new Uint16Array(buffer, byteOffset, byteLength / 2);
}

export function gather(
  specs: readonly TensorSpec[],
  texts: readonly Placed[],
  positions: number,
): Tensors {
  const paths = texts.map(({ head }) => pathTo(head));
  const tensors = specs.map((spec, plane): [string, Tensor] => {
    const [heads, width] = [Number(spec.dims[1]), headBytes(spec) / 2];
    const dims = [texts.length, heads, positions, Number(spec.dims[3])];
    const data = allocate(spec.type, texts.length * heads * positions * Number(spec.dims[3]));
    const target = wordsOf(data);
    texts.forEach(({ store, offset }, row) => {
      const buffer = store.planes.bufferOf(plane);
      for (const { slot, position } of paths[row] ?? []) {
        for (let head = 0; head < heads; head++) {
          const words = new Uint16Array(buffer, (slot * heads + head) * width * 2, width);
          target.set(words, ((row * heads + head) * positions + offset + position) * width);
        }
      }
    });
    return [spec.name, { type: spec.type, dims, data }];
  });
  return Object.fromEntries(tensors);
}

/** For each plane, the store's rows for `count` positions of a batch's row, from `first` on. */
export function extract(
  tensors: readonly Tensor[],
  row: number,
  first: number,
  count: number,
): Uint8Array[] {
  return tensors.map(({ dims: [rows = 0, heads = 0, positions = 0], data }) => {
    const source = wordsOf(data);
    const width = source.length / (rows * heads * positions);
    const target = new Uint16Array(count * heads * width);
    for (let head = 0; head < heads; head++) {
      for (let at = 0; at < count; at++) {
        const start = ((row * heads + head) * positions + first + at) * width;
        target.set(source.subarray(start, start + width), (at * heads + head) * width);
      }
    }
    return new Uint8Array(target.buffer);
  });
}
