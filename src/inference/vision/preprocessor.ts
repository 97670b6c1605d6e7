// A Hugging Face preprocessor_config.json, in the forms that its image processors write.

import { isRecord } from '../../formats/values/record.js';
import type { Geometry, Size } from './geometry.js';
import type { Filter } from './resample.js';

export interface Preprocessing {
  geometry: Geometry;
  filter: Filter;
  /** Whether the model takes blue first. */
  flipsChannels?: boolean;
  /** Per channel, for values from 0 to 1. */
  mean: readonly number[];
  std: readonly number[];
}

const PILLOW_BICUBIC = 3;
/** From this size on, ConvNeXt's processor stretches instead of cropping. */
const CONVNEXT_STRETCH_SIZE = 384;

/** Padding is only for a batch of several sizes, and the last two are for training labels. */
const KNOWN_STEPS =
  /^do_(resize|center_crop|rescale|normalize|flip_channel_order|convert_rgb|pad|convert_annotations|reduce_labels)$/;

const kindOf = (config: Record<string, unknown>): string =>
  String(config.image_processor_type ?? config.feature_extractor_type);
const square = (side: number): Size => ({ width: side, height: side });

export function preprocessingOf(config: Record<string, unknown>, channels: number): Preprocessing {
  const unsupported = Object.keys(config).filter(
    (key) => key.startsWith('do_') && config[key] === true && !KNOWN_STEPS.test(key),
  );
  if (unsupported.length > 0)
    console.warn(
      `${unsupported.join(', ')} in preprocessor_config.json is not supported, and has no effect`,
    );
  const normalizes = config.do_normalize ?? !/MobileViT/.test(kindOf(config));
  const perChannel = (value: unknown, otherwise: number): number[] =>
    Array.from({ length: channels }, (_, channel) =>
      !normalizes ? otherwise : Number((Array.isArray(value) ? value[channel] : value) ?? 0.5),
    );
  // Another factor than 1/255 is the same as other statistics.
  const factor = config.do_rescale === false ? 255 : Number(config.rescale_factor ?? 1 / 255) * 255;
  const isBicubic =
    (config.resample ?? (config.crop_pct === undefined ? 2 : PILLOW_BICUBIC)) === PILLOW_BICUBIC;
  return {
    geometry: geometryOf(config),
    flipsChannels: config.do_flip_channel_order === true,
    filter: isBicubic ? 'cubic' : 'linear',
    mean: perChannel(config.image_mean, 0).map((mean) => mean / factor),
    std: perChannel(config.image_std, 1).map((std) => std / factor),
  };
}

function geometryOf(config: Record<string, unknown>): Geometry {
  const { size, crop_size: cropSize, crop_pct: cropShare, max_size: maxSize } = config;
  const kept = config.do_center_crop === true ? sizeOf(cropSize, 'crop_size') : undefined;
  const crop = kept && { ...kept, rounding: 'down' as const };
  if (config.do_resize === false) return { crop };

  // Whether a bare number is the shorter side or a square depends on the processor.
  const keepsProportions =
    /CLIP|Bit|Mobile|Levit/.test(kindOf(config)) ||
    cropShare !== undefined ||
    maxSize !== undefined;
  const shortest = isRecord(size) ? size.shortest_edge : keepsProportions ? size : undefined;
  if (typeof shortest !== 'number') return { stretch: sizeOf(size, 'size'), crop };
  if (typeof cropShare === 'number') {
    const scaled = Math.floor(shortest / cropShare);
    if (kept) return { cover: square(scaled), crop };
    return shortest >= CONVNEXT_STRETCH_SIZE
      ? { stretch: square(shortest) }
      : { cover: square(scaled), crop: { ...square(shortest), rounding: 'down' } };
  }
  const longest = isRecord(size) ? size.longest_edge : maxSize;
  return {
    cover: square(shortest),
    longest: typeof longest === 'number' ? longest : undefined,
    crop,
  };
}

function sizeOf(value: unknown, key: string): Size {
  if (typeof value === 'number') return square(value);
  if (isRecord(value) && typeof value.width === 'number' && typeof value.height === 'number')
    return { width: value.width, height: value.height };
  throw new Error(
    `${key}: ${JSON.stringify(value)} in preprocessor_config.json is not supported; expected a number, or a width and a height`,
  );
}
