// From the config of one of Transformers' image processors to its steps.

import type { Preprocessing } from '../preprocessing.js';
import { FILTERS, type Resampling } from '../taps.js';
import type { Options, ProcessorClass } from './classes.js';
import { BadOption, positiveOf, statisticOf } from './option.js';
import { geometryOf } from './sizing.js';

/** A null switches these off. For any other key it means the default. */
const NULL_IS_OFF = /^(do_|include_top$|rescale_offset$)/;

export function transformersSteps(
  kind: ProcessorClass,
  config: Options,
  isFast: boolean,
): Preprocessing {
  const options = optionsOf(kind, config, isFast);
  return {
    geometry: geometryOf(kind, options, isFast),
    resampling: resamplingOf(options, isFast),
    // DPT's fast class alone pads before it normalizes.
    padding: options.do_pad && !(isFast && kind.sizing === 'dpt') ? 'zero' : undefined,
    flipsChannels: Boolean(options.do_flip_channel_order),
    ...statisticsOf(options),
  };
}

function optionsOf(kind: ProcessorClass, config: Options, isFast: boolean): Options {
  const defaults: Options = { ...kind.defaults, ...(isFast && kind.fast) };
  const given: Options = { ...config, do_pad: config.pad_and_return_pixel_mask ?? config.do_pad };
  const options = Object.entries(defaults).map(([key, usual]) => {
    const isOff = NULL_IS_OFF.test(key) || (key === 'crop_pct' && kind.sizing === 'poolformer');
    return [key, config[key] === null && isOff ? null : (given[key] ?? usual)];
  });
  // Some fast classes take steps that their slow twins do not have.
  for (const key of isFast ? ['do_center_crop', 'pad_size', 'do_normalize'] : []) {
    if (config[key] && !(key in defaults)) throw new BadOption(key, 'absent in this processor');
  }
  return Object.fromEntries(options) as Options;
}

function resamplingOf({ resample }: Options, isFast: boolean): Resampling {
  const filter = typeof resample === 'number' ? FILTERS[resample] : undefined;
  if (!filter) throw new BadOption('resample', "the number of one of Pillow's filters");
  if (isFast && !['nearest', 'bilinear', 'bicubic'].includes(filter))
    throw new BadOption('resample', '0, 2 or 3 in a fast processor');
  return { filter, library: isFast ? 'torch' : 'pillow' };
}

/** Rescaling, EfficientNet's offset and its second division all come down to other statistics. */
function statisticsOf(options: Options): Pick<Preprocessing, 'mean' | 'std'> {
  const range = 255 * (options.do_rescale ? positiveOf(options, 'rescale_factor') : 1);
  const offset = options.do_rescale && options.rescale_offset ? 1 : 0;
  const divisions = Number(Boolean(options.do_normalize)) + Number(Boolean(options.include_top));
  const means = options.do_normalize ? statisticOf(options, 'image_mean') : [0];
  const deviations = divisions > 0 ? statisticOf(options, 'image_std') : [1];
  return {
    mean: means.map((mean) => (mean + offset) / range),
    std: deviations.map((std) => std ** divisions / range),
  };
}
