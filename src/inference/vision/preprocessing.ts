import { covering, fixedSizeOf, type Geometry, type Size } from './geometry.js';
import type { Resampling } from './taps.js';

/** One pass over a picture: to grey, then scaled, then cropped. */
export interface Stage {
  greys: boolean;
  geometry: Geometry;
  resampling: Resampling;
}

/** The steps from a decoded picture to a model's input. */
export interface Preprocessing {
  geometry: Geometry;
  resampling: Resampling;
  /** Whether the picture is made grey before it is scaled. By default, if the model takes one channel. */
  greys?: boolean;
  /** Further passes, for a chain of transforms that one pass cannot do. */
  later?: readonly Stage[];
  /** A level from 0 to 255 per channel, or `zero` for the value 0 in the finished tensor. Black by default. */
  padding?: readonly number[] | 'zero';
  /** Whether the model takes blue first. */
  flipsChannels?: boolean;
  /** For values from 0 to 1. One number for each channel, or one for all. */
  mean: readonly number[];
  std: readonly number[];
}

export const IMAGENET = { mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225] };
export const USUAL_SIZE = { width: 224, height: 224 };
/** TorchServe's classifier and segmenter resize to 256 and crop to 224. */
const USUAL_ZOOM = 256 / 224;

/** TorchServe's steps, for a model that comes with none. */
export function usualSteps(
  size: Size | undefined,
  channels: number,
  usual: 'imagenet' | 'raw',
): Preprocessing {
  const plain = {
    resampling: { filter: 'bilinear', library: 'pillow' },
    mean: [0],
    std: [1],
  } as const;
  if (usual === 'raw') return { ...plain, geometry: {} };
  // ImageNet's statistics mean nothing for a greyscale model, and its margin would cut off a digit.
  if (channels === 1) return { ...plain, geometry: centreOf(size ?? USUAL_SIZE, 1) };
  return { ...plain, ...IMAGENET, geometry: centreOf(size ?? USUAL_SIZE, USUAL_ZOOM) };
}

/** The size that every picture ends with, if there is one. */
export function finalSizeOf(steps: Preprocessing): Size | undefined {
  const sizing = [steps, ...(steps.later ?? [])].findLast(
    ({ geometry }) => geometry.scale ?? geometry.crop,
  );
  return sizing && fixedSizeOf(sizing.geometry);
}

export function centreOf(kept: Size, zoom: number): Geometry {
  return {
    scale: covering({
      width: Math.round(kept.width * zoom),
      height: Math.round(kept.height * zoom),
    }),
    crop: { size: kept, anchor: 'torchvision' },
  };
}
