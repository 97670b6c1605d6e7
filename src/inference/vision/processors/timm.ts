// timm's transform for evaluation, from a `pretrained_cfg` or from the `data_config` made of one.

import { roundHalfEven } from '../../../formats/tensor/round.js';
import { bothSides, shorterSideTo, type Scale, type Size } from '../geometry.js';
import { IMAGENET, type Preprocessing } from '../preprocessing.js';
import { FILTERS } from '../taps.js';
import type { Options } from './classes.js';
import { BadOption, positiveOf, sizeOf, statisticOf } from './option.js';

const DEFAULTS: Options = {
  input_size: [3, 224, 224],
  interpolation: 'bicubic',
  crop_pct: 0.875,
  crop_mode: 'center',
  ...IMAGENET,
};

export function timmSteps(config: Options): Preprocessing {
  const options = Object.fromEntries(
    Object.entries(DEFAULTS).map(([key, usual]) => [key, config[key] || usual]),
  );
  const size = sizeOf({ input_size: [options.input_size].flat().slice(-2) }, 'input_size');
  const share = positiveOf(options, 'crop_pct');
  const filter = FILTERS.find((name) => name === options.interpolation);
  if (!filter) throw new BadOption('interpolation', `one of ${FILTERS.join(', ')}`);
  const mean = statisticOf(options, 'mean');
  const target = bothSides(size, (side) => Math.floor(side / share));
  const paddingOf = (channel: number): number =>
    roundHalfEven(255 * (mean[channel] ?? mean[0] ?? 0));
  return {
    geometry: { scale: scaleOf(options.crop_mode, target), crop: { size, anchor: 'torchvision' } },
    resampling: { filter, library: 'pillow' },
    padding: options.crop_mode === 'border' ? [0, 1, 2].map(paddingOf) : undefined,
    mean,
    std: statisticOf(options, 'std'),
  };
}

function scaleOf(mode: unknown, target: Size): Scale {
  if (mode === 'squash') return target;
  if (mode !== 'border' && target.width === target.height) return shorterSideTo(target.width);
  return (source) => {
    const choose = mode === 'border' ? Math.max : Math.min;
    const ratio = choose(source.height / target.height, source.width / target.width);
    return bothSides(source, (side) => roundHalfEven(side / ratio));
  };
}
