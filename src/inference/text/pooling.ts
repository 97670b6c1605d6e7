import { toFloat32, type Tensor } from '../../formats/tensor/tensor.js';
import { expects } from '../../formats/values/expects.js';
import type { Context } from '../../sdk/handler/context.js';
import { handlerSetting } from '../../sdk/handler/handler-settings.js';
import { filesIn } from './model-files.js';
import { poolingSettings, type PoolingMode } from './sentence-settings.js';

/** The modes of `handler.pooling`, and sentence-transformers' names for them. */
const MODES = { mean: 'mean', cls: 'cls', max: 'max', last: 'lasttoken' } as const;
const NAMES = Object.keys(MODES) as Pooling[];

export type Pooling = keyof typeof MODES;

/** Undefined if `handler.pooling` is not set. */
export function chosenModes(context: Context): PoolingMode[] | undefined {
  const chosen = handlerSetting(context, 'pooling', expects.oneOf(...NAMES));
  return chosen && [MODES[chosen]];
}

/** `handler.pooling`, else what the model's sentence-transformers pooling config says, else the mean. */
export function poolingOf(context: Context): Pooling {
  const files = filesIn(context.modelDir);
  const { file, modes, unknown } = poolingSettings(files);
  const asked = chosenModes(context) ?? (unknown.length > 0 ? unknown : modes);
  const mode = NAMES.find((name) => MODES[name] === asked.join());
  if (mode) return mode;
  const complaint = `${file} asks for ${asked.join(' and ')}, which is not supported. Set handler.pooling to one of ${NAMES.join(', ')}, or use loadEmbedder.`;
  if (!files.json(file).pooling_mode) throw new Error(complaint);
  // With this spelling of the mode, such a model has always loaded.
  console.warn(`${complaint} The mean is used.`);
  return 'mean';
}

/**
 * One vector for a text, from its `[tokens, width]` states, of which the first `tokenCount` are not
 * padding. A tensor that is already one vector is returned as it is.
 */
export function pool(states: Tensor, tokenCount: number, mode: Pooling): Float32Array {
  return poolSpan(states, 0, tokenCount, MODES[mode]);
}

/** Pools the tokens from `first` up to `end`. */
export function poolSpan(
  states: Tensor,
  first: number,
  end: number,
  mode: PoolingMode,
): Float32Array {
  const values = toFloat32(states);
  const width = states.dims.at(-1) ?? 0;
  const row = (token: number): Float32Array => values.slice(token * width, (token + 1) * width);
  if (states.dims.length === 1) return row(0);
  if (mode === 'cls') return row(first);
  if (mode === 'lasttoken') return row(end - 1);

  const isMax = mode === 'max';
  const pooled = new Float64Array(width).fill(isMax ? -Infinity : 0);
  let weights = 0;
  for (let token = first; token < end; token++) {
    const weight = mode === 'weightedmean' ? token + 1 : 1;
    weights += weight;
    for (let at = 0, start = token * width; at < width; at++) {
      const value = values[start + at] as number;
      const soFar = pooled[at] as number;
      pooled[at] = isMax ? Math.max(soFar, value) : soFar + weight * value;
    }
  }
  const divisor = mode === 'mean_sqrt_len_tokens' ? Math.sqrt(weights) : weights;
  return divided(pooled, isMax ? 1 : divisor || 1);
}

/** Scales a vector to length 1. */
export function normalize(vector: Float32Array): Float32Array {
  let squares = 0;
  for (let at = 0; at < vector.length; at++) squares += (vector[at] as number) ** 2;
  return divided(vector, Math.max(Math.sqrt(squares), 1e-12));
}

function divided(vector: Float32Array | Float64Array, divisor: number): Float32Array {
  const result = new Float32Array(vector.length);
  for (let at = 0; at < vector.length; at++) result[at] = (vector[at] as number) / divisor;
  return result;
}
