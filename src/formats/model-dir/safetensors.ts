// The safetensors format: the header's length, a JSON header, and the tensors' bytes, little-endian.

import { readFileSync } from 'node:fs';
import { fromFloat16 } from '../tensor/float16.js';
import { isRecord } from '../values/record.js';

export interface Weights {
  dims: number[];
  data: Float32Array;
}

const word = new DataView(new ArrayBuffer(4));

const TYPES: Record<string, [size: number, read: (bytes: Buffer, at: number) => number]> = {
  F64: [8, (bytes, at) => bytes.readDoubleLE(at)],
  F32: [4, (bytes, at) => bytes.readFloatLE(at)],
  F16: [2, (bytes, at) => fromFloat16(bytes.readUInt16LE(at))],
  // The upper half of a float32.
  BF16: [2, (bytes, at) => (word.setUint16(0, bytes.readUInt16LE(at)), word.getFloat32(0))],
};

/** Reads a whole file of floating-point tensors, by their names. */
export function readSafetensors(path: string): Map<string, Weights> {
  try {
    const bytes = readFileSync(path);
    const start = bytes.length < 8 ? Infinity : 8 + Number(bytes.readBigUInt64LE(0));
    if (start > bytes.length) throw new Error('it is cut short, or in another format');
    const header = JSON.parse(bytes.toString('utf8', 8, start)) as object;
    return new Map(
      Object.entries(header)
        .filter(([name]) => name !== '__metadata__')
        .map(([name, entry]) => [name, weightsOf(name, entry, bytes.subarray(start))]),
    );
  } catch (cause) {
    throw new Error(`Cannot read ${path} as safetensors: ${(cause as Error).message}`, { cause });
  }
}

function weightsOf(name: string, entry: unknown, body: Buffer): Weights {
  const { dtype, shape, data_offsets: span } = isRecord(entry) ? entry : {};
  const type = TYPES[String(dtype)];
  if (!type || !Array.isArray(shape) || !Array.isArray(span))
    throw new Error(`${name} is not a tensor of ${Object.keys(TYPES).join(', ')}`);
  const [size, read] = type;
  const dims = shape.map(Number);
  const count = dims.reduce((product, dim) => product * dim, 1);
  const bytes = body.subarray(Number(span[0]), Number(span[1]));
  if (bytes.length !== count * size) throw new Error(`the bytes of ${name} do not fit its shape`);
  const data = new Float32Array(count);
  for (let at = 0; at < count; at++) data[at] = read(bytes, at * size);
  return { dims, data };
}
