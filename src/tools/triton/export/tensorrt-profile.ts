// A plan is built for a range of shapes, and refuses any other.

import type { DataType } from '../pbtxt/config-schema.js';
import type { OnnxTensor, Signature } from '../signature.js';

export type Precision = 'fp32' | 'fp16';
export type Range = [min: number, opt: number, max: number];

const PLAN_TYPES: (DataType | undefined)[] = [
  'TYPE_FP32',
  'TYPE_FP16',
  'TYPE_BF16',
  'TYPE_INT8',
  'TYPE_UINT8',
  'TYPE_INT32',
  'TYPE_INT64',
  'TYPE_BOOL',
];
const ROWS: Range = [1, 8, 32];
const TOKENS: Range = [1, 128, 512];

/** @param ranges By a dimension's name, or by `input:axis`. */
export function trtexecFlags(
  signature: Signature,
  precision: Precision,
  maxBatchSize: number,
  ranges: Map<string, Range>,
): string[] {
  const odd = [...signature.input, ...signature.output].find(
    ({ type }) => !PLAN_TYPES.includes(type),
  );
  if (odd)
    throw new Error(
      `A TensorRT plan cannot take or give ${odd.type}, as ${odd.name} does. Use --no-trtexec.`,
    );

  const varying = signature.input.filter(({ dims }) => dims.includes(-1));
  const keysOf = ({ name, dimNames }: OnnxTensor, axis: number): string[] =>
    [`${name}:${axis}`, dimNames[axis] ?? ''].filter(Boolean);
  const known = varying.flatMap((input) =>
    input.dims.flatMap((dim, axis) => (dim < 0 ? keysOf(input, axis) : [])),
  );
  for (const key of ranges.keys())
    if (!known.includes(key))
      throw new Error(
        `No input has a varying dimension ${key}. They are: ${[...new Set(known)].join(', ') || 'none'}.`,
      );

  const assumed = new Set<string>();
  const rangeOf = (input: OnnxTensor, axis: number): Range => {
    const keys = keysOf(input, axis);
    const given = keys.map((key) => ranges.get(key)).find(Boolean);
    const flag = `--tensorrt-dim ${keys.at(-1)}`;
    if (axis === 0 && maxBatchSize > 0) {
      if (!given) return [1, Math.ceil(maxBatchSize / 2), maxBatchSize];
      if (given[0] === 1 && given[2] >= maxBatchSize) return given;
      throw new Error(`${flag} is the batch, so it must reach from 1 to ${maxBatchSize}`);
    }
    if (given) return given;
    // An image's smallest size depends on the network, so that cannot be guessed.
    if (axis > 0 && input.dims.length > 2)
      throw new Error(
        `A plan needs the sizes that ${input.name} can have. Give ${flag}=MIN,OPT,MAX.`,
      );
    const usual = axis === 0 ? ROWS : TOKENS;
    assumed.add(`${flag}=${usual.join()}`);
    return usual;
  };
  const shapes = (which: number): string =>
    varying
      .map((input) => {
        const dims = input.dims.map((dim, axis) => (dim < 0 ? rangeOf(input, axis)[which] : dim));
        return `${input.name.includes(':') ? `'${input.name}'` : input.name}:${dims.join('x')}`;
      })
      .join();

  const flags =
    varying.length > 0
      ? ['min', 'opt', 'max'].map((end, which) => `--${end}Shapes=${shapes(which)}`)
      : [];
  for (const flag of assumed) console.error(`warning: the plan is built as if with ${flag}`);
  return precision === 'fp16' ? [...flags, '--fp16'] : flags;
}
