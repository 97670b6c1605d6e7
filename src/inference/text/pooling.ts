import { join } from 'node:path';
import { readJsonObject } from '../../formats/values/json-file.js';
import { toFloat32, type Tensor } from '../../formats/tensor/tensor.js';
import type { Context } from '../../sdk/handler/context.js';
import { expects } from '../../formats/values/expects.js';
import { handlerSetting } from '../../sdk/handler/handler-settings.js';

/** Each mode, and its switch in a sentence-transformers pooling config. */
const MODES = {
  mean: 'pooling_mode_mean_tokens',
  cls: 'pooling_mode_cls_token',
  max: 'pooling_mode_max_tokens',
  last: 'pooling_mode_lasttoken',
} as const;

export type Pooling = keyof typeof MODES;

/** `handler.pooling`, else what the model's `1_Pooling/config.json` says, else the mean. */
export function poolingOf(context: Context): Pooling {
  const names = Object.keys(MODES) as Pooling[];

  const chosen = handlerSetting(context, 'pooling', expects.oneOf(...names));
  if (chosen) return chosen;

  const config = readJsonObject(join(context.modelDir, '1_Pooling/config.json'));
  const switches = Object.keys(config).filter(
    (key) => key.startsWith('pooling_mode_') && config[key] === true,
  );
  const mode =
    switches.length === 0 ? 'mean' : names.find((name) => MODES[name] === switches.join());
  if (mode) return mode;
  throw new Error(
    `1_Pooling/config.json asks for ${switches.join(' and ')}, which is not supported. Set handler.pooling to one of ${names.join(', ')}.`,
  );
}

/**
 * One vector for a text, from its `[tokens, width]` states, of which the first `tokenCount` are not
 * padding. A tensor that is already one vector is returned as it is.
 */
export function pool(states: Tensor, tokenCount: number, mode: Pooling): Float32Array {
  const values = toFloat32(states);
  const width = states.dims.at(-1) ?? 0;
  if (states.dims.length === 1 || mode === 'cls') return values.slice(0, width);
  if (mode === 'last') return values.slice((tokenCount - 1) * width, tokenCount * width);

  const isMax = mode === 'max';
  const pooled = new Float64Array(width).fill(isMax ? -Infinity : 0);
  for (let start = 0; start < tokenCount * width; start += width) {
    for (let at = 0; at < width; at++) {
      const value = values[start + at] as number;
      const soFar = pooled[at] as number;
      pooled[at] = isMax ? Math.max(soFar, value) : soFar + value;
    }
  }
  return divided(pooled, isMax ? 1 : tokenCount || 1);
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
