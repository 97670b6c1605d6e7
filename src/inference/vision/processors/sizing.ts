// How each of Transformers' image processors scales, crops and pads.

import { roundHalfEven } from '../../../formats/tensor/round.js';
import { isRecord } from '../../../formats/values/record.js';
import {
  between,
  bothSides,
  fitting,
  shorterSideTo,
  square,
  type Crop,
  type Geometry,
  type Scale,
  type Size,
} from '../geometry.js';
import type { Options, ProcessorClass } from './classes.js';
import { BadOption, isLength, positiveOf, sizeOf } from './option.js';

/** From this size on, ConvNeXt's processor stretches instead of cropping. */
const CONVNEXT_STRETCH_SIZE = 384;
const LEVIT_ZOOM = 256 / 224;
const YOLOS_PATCH = 16;

interface Sizing {
  options: Options;
  isFast: boolean;
  /** The `shortest_edge` and `longest_edge` of `size`, in whichever form it gives them. */
  shortest?: number;
  longest?: number;
}

const RULES: Record<NonNullable<ProcessorClass['sizing']>, (sizing: Sizing) => Geometry> = {
  convnext({ options, isFast, shortest }) {
    if (shortest === undefined || shortest >= CONVNEXT_STRETCH_SIZE)
      return { scale: shortest ? square(shortest) : sizeOf(options, 'size') };
    return {
      scale: shorterSideTo(Math.floor(shortest / positiveOf(options, 'crop_pct'))),
      crop: { size: square(shortest), anchor: isFast ? 'torchvision' : 'transformers' },
    };
  },

  levit: ({ options, shortest }) => ({
    scale: shortest ? shorterSideTo(Math.floor(LEVIT_ZOOM * shortest)) : sizeOf(options, 'size'),
  }),

  poolformer(sizing) {
    const { options, shortest } = sizing;
    if (options.crop_pct === null) return { scale: commonScale(sizing) };
    const share = positiveOf(options, 'crop_pct');
    const size = shortest ? square(shortest) : sizeOf(options, 'size');
    const scale = bothSides(size, (side) => Math.floor(side / share));
    return { scale: size.width === size.height ? shorterSideTo(scale.width) : scale };
  },

  perceiver: ({ options }) => ({ scale: sizeOf(options, 'size') }),

  dpt({ options }) {
    const [size, multiple] = [sizeOf(options, 'size'), positiveOf(options, 'ensure_multiple_of')];
    const rounded = (side: number): number => roundHalfEven(side / multiple) * multiple;
    const scale = (source: Size): Size => {
      let [across, down] = [size.width / source.width, size.height / source.height];
      // Of the two factors, the one that changes the picture less.
      if (options.keep_aspect_ratio)
        across = down = Math.abs(1 - across) < Math.abs(1 - down) ? across : down;
      return { width: rounded(across * source.width), height: rounded(down * source.height) };
    };
    return { scale: options.keep_aspect_ratio ? scale : scale(size) };
  },

  yolos(sizing) {
    const { shortest, longest } = sizing;
    if (!shortest || !longest) return { scale: commonScale(sizing) };
    const bounded = between(shortest, longest, false);
    return { scale: (source) => bothSides(bounded(source), (side) => side - (side % YOLOS_PATCH)) };
  },
};

export function geometryOf(kind: ProcessorClass, options: Options, isFast: boolean): Geometry {
  const { size, max_size: maxSize } = options;
  const bare = kind.bareIsShorter ? [size, maxSize] : [];
  const edges = isRecord(size) ? [size.shortest_edge, size.longest_edge] : bare;
  const [shortest, longest] = edges.map((edge) => (isLength(edge) ? edge : undefined));
  // Of the slow classes with a shortest edge, only the detectors know a longest one.
  const isBounded = isFast || 'max_size' in options || kind.detections !== undefined;
  const sizing = { options, isFast, shortest, longest: isBounded ? longest : undefined };

  const resized = !options.do_resize
    ? {}
    : kind.sizing
      ? RULES[kind.sizing](sizing)
      : { scale: commonScale(sizing) };
  const anchor = isFast ? 'inward' : 'transformers';
  if (!options.do_center_crop) return { ...resized, ...paddingOf(kind, options) };
  if (kind.sizing === 'perceiver')
    return { ...resized, window: { size: perceiverWindow(options), anchor } };
  return { ...resized, crop: { size: sizeOf(options, 'crop_size'), anchor } };
}

function commonScale({ options, shortest, longest }: Sizing): Scale {
  if (shortest && options.use_square_size) return square(shortest);
  if (shortest) return longest ? between(shortest, longest) : shorterSideTo(shortest);
  const { max_height: height, max_width: width } = isRecord(options.size) ? options.size : {};
  return isLength(height) && isLength(width) ? fitting({ width, height }) : sizeOf(options, 'size');
}

/** Perceiver crops first, to the share of the shorter side that `size` is of `crop_size`. */
function perceiverWindow(options: Options): Scale {
  const [size, whole] = [sizeOf(options, 'size'), sizeOf(options, 'crop_size')];
  if (size.width > whole.width || size.height > whole.height)
    throw new BadOption('do_center_crop', 'false where size exceeds crop_size', false);
  return ({ width, height }) => {
    const side = (share: number): number =>
      Math.max(1, Math.floor(share * Math.min(width, height)));
    return { width: side(size.width / whole.width), height: side(size.height / whole.height) };
  };
}

/** Without `pad_size`, a detector pads to the largest picture of a batch, and a pipeline sends one. */
function paddingOf(kind: ProcessorClass, options: Options): { crop?: Crop } {
  if (!options.do_pad) return {};
  if (kind.sizing === 'dpt') {
    if (options.size_divisor === null) return {};
    const divisor = positiveOf(options, 'size_divisor');
    const size = (scaled: Size): Size =>
      bothSides(scaled, (side) => Math.ceil(side / divisor) * divisor);
    return { crop: { size, anchor: 'inward' } };
  }
  if (!options.pad_size) return {};
  if (kind.masksPadding)
    throw new BadOption('pad_size', 'null, as the model is given no mask of the padding');
  return { crop: { size: sizeOf(options, 'pad_size'), anchor: 'corner' } };
}
