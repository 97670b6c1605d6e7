// Tensors in KServe's v2 format, the Open Inference Protocol.

import type { Tensor, TensorType } from '../tensor/tensor.js';

export const DATATYPES = new Map<string, TensorType>([
  ['BOOL', 'bool'],
  ['UINT8', 'uint8'],
  ['UINT16', 'uint16'],
  ['UINT32', 'uint32'],
  ['UINT64', 'uint64'],
  ['INT8', 'int8'],
  ['INT16', 'int16'],
  ['INT32', 'int32'],
  ['INT64', 'int64'],
  ['FP16', 'float16'],
  ['FP32', 'float32'],
  ['FP64', 'float64'],
  ['BYTES', 'string'],
]);

/** What a request holds beside its inputs. */
export interface V2Request {
  parameters: Record<string, unknown>;
  /** Empty where the client takes them all. */
  outputs: { name: string; parameters: Record<string, unknown> }[];
}

export interface Output {
  name: string;
  datatype: string;
  shape: readonly number[];
  /** Flat. */
  data: Tensor | unknown[];
}

export function outputOf({ type, dims, data }: Tensor, name: string): Output {
  const [datatype] = [...DATATYPES].find(([, known]) => known === type) ?? [];
  if (!datatype) throw new TypeError(`KServe v2 has no datatype for ${type}`);
  return { name, datatype, shape: dims, data: { type, dims: [data.length], data } };
}
