// torchvision's transforms. Each only describes a step, so that a chain is decoded, scaled and cut in one pass.

import { shorterSideTo, square, type Crop, type Scale, type Size } from './geometry.js';
import type { Preprocessing, Stage } from './preprocessing.js';
import { FILTERS, type Filter } from './taps.js';

type Step =
  | { name: 'Resize'; scale: Scale; filter: Filter }
  | { name: 'CenterCrop'; crop: Crop }
  | { name: 'Grayscale'; channels: 1 | 3 }
  | { name: 'ToTensor' }
  | { name: 'Normalize'; mean: readonly number[]; std: readonly number[] };

/** Give one to `imageInputOf`, or to a `VisionHandler` as its `imageProcessing`. */
export interface Transform {
  readonly names: readonly string[];
  /** @internal */
  readonly steps: readonly Step[];
}

/** As in torchvision, a pair is the height and then the width. */
type Sides = number | readonly number[];

const transformOf = (...steps: Step[]): Transform => ({
  names: steps.map(({ name }) => name),
  steps,
});

export function Compose(transforms: readonly Transform[]): Transform {
  return transformOf(...transforms.flatMap(({ steps }) => steps));
}

/** One number is the shorter side's length, which gives way if the longer would pass `maxSize`. */
export function Resize(
  size: Sides,
  interpolation: 'nearest' | 'bilinear' | 'bicubic' | 'box' | 'hamming' | 'lanczos' = 'bilinear',
  maxSize?: number,
): Transform {
  if (!FILTERS.includes(interpolation))
    throw new TypeError(`Resize's interpolation is one of ${FILTERS.join(', ')}`);
  const [height, width] = sidesOf('Resize', size);
  if (maxSize !== undefined && (width !== undefined || !(maxSize > height)))
    throw new TypeError("Resize's maxSize goes with one number, and must be greater than it");
  const scale = width === undefined ? capped(height, maxSize) : { width, height };
  return transformOf({ name: 'Resize', scale, filter: interpolation });
}

/** A smaller picture is padded with black. */
export function CenterCrop(size: Sides): Transform {
  const [height, width] = sidesOf('CenterCrop', size);
  const kept = width === undefined ? square(height) : { width, height };
  return transformOf({ name: 'CenterCrop', crop: { size: kept, anchor: 'torchvision' } });
}

export function Grayscale(channels: 1 | 3 = 1): Transform {
  if (channels !== 1 && channels !== 3) throw new TypeError('Grayscale gives 1 or 3 channels');
  return transformOf({ name: 'Grayscale', channels });
}

export function ToTensor(): Transform {
  return transformOf({ name: 'ToTensor' });
}

/** One number for each channel, or one for all. */
export function Normalize(mean: Sides, std: Sides): Transform {
  const [means, stds] = [[mean].flat(), [std].flat()];
  if (![...means, ...stds].every(Number.isFinite) || stds.includes(0))
    throw new TypeError('Normalize takes numbers, and no deviation may be 0');
  return transformOf({ name: 'Normalize', mean: means, std: stds });
}

function sidesOf(name: string, size: Sides): [number, number?] {
  const sides = [size].flat();
  if ([1, 2].includes(sides.length) && sides.every((side) => Number.isInteger(side) && side > 0))
    return sides as [number, number?];
  throw new TypeError(`${name} takes a whole number above 0, or [height, width]`);
}

function capped(shorter: number, longest = Infinity): (source: Size) => Size {
  return (source) => {
    const { width, height } = shorterSideTo(shorter)(source);
    const long = Math.max(width, height);
    if (long <= longest) return { width, height };
    const short = Math.floor((longest * shorter) / long);
    return width <= height ? { width: short, height: longest } : { width: longest, height: short };
  };
}

/** @throws if the chain cannot give a tensor with this many channels */
export function stepsOf({ names, steps }: Transform, channels: 1 | 3): Preprocessing {
  const order = /^((Resize|CenterCrop|Grayscale) )*ToTensor( Normalize)*$/;
  if (!order.test(names.join(' '))) {
    throw new Error(
      `The transforms must be any of Resize, CenterCrop and Grayscale, then ToTensor, then any Normalize, and they are: ${names.join(', ')}`,
    );
  }
  const newStage = (): Stage => ({
    greys: false,
    geometry: {},
    resampling: { filter: 'bilinear', library: 'pillow' },
  });
  const stages = [newStage()];
  const stageWhere = (fits: (stage: Stage) => boolean): Stage => {
    if (!fits(stages.at(-1) as Stage)) stages.push(newStage());
    return stages.at(-1) as Stage;
  };
  let [mean, std] = [Array<number>(channels).fill(0), Array<number>(channels).fill(1)];
  for (const step of steps) {
    if (step.name === 'Grayscale') {
      if (step.channels !== channels)
        throw new Error(
          `Grayscale gives ${step.channels} channel(s), and the model takes ${channels}`,
        );
      stageWhere(({ geometry }) => !geometry.scale).greys = true;
    } else if (step.name === 'Resize') {
      const stage = stageWhere(({ geometry }) => !geometry.scale && !geometry.crop);
      stage.geometry.scale = step.scale;
      stage.resampling.filter = step.filter;
    } else if (step.name === 'CenterCrop') {
      stageWhere(({ geometry }) => !geometry.crop).geometry.crop = step.crop;
    } else if (step.name === 'Normalize') {
      const [less, by] = [perChannel(step.mean, channels), perChannel(step.std, channels)];
      mean = mean.map((value, at) => value + (less[at] as number) * (std[at] as number));
      std = std.map((value, at) => value * (by[at] as number));
    }
  }
  const [first, ...later] = stages as [Stage, ...Stage[]];
  // In Python such a chain would fail on a colour picture.
  if (channels === 1 && !names.includes('Grayscale')) first.greys = true;
  return { ...first, later, mean, std };
}

function perChannel(values: readonly number[], channels: number): readonly number[] {
  if (values.length === channels) return values;
  if (values.length === 1) return Array<number>(channels).fill(values[0] as number);
  throw new Error(
    `Normalize has ${values.length} numbers, and the model takes ${channels} channel(s)`,
  );
}
