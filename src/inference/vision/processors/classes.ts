// The image processors of Transformers 4.57: what each does when its config leaves a key out, and
// which rule sizes a picture. A key that a class does not list here is one that Python ignores too.

import { IMAGENET } from '../preprocessing.js';

export type Options = Record<string, unknown>;

export interface ProcessorClass {
  defaults: Options;
  /** Where its `...Fast` twin has other defaults. */
  fast?: Options;
  /** Whether a bare number for `size` is the shorter side. Otherwise it is a square. */
  bareIsShorter?: boolean;
  /** Its rule in sizing.ts, if not the common one. */
  sizing?: 'convnext' | 'levit' | 'poolformer' | 'perceiver' | 'dpt' | 'yolos';
  /** How its `post_process_object_detection` scores: each query's best class, or the best of all pairs. */
  detections?: 'best-class' | 'top-100' | 'top-queries';
  /** Whether its models are told by a mask which pixels are padding. */
  masksPadding?: boolean;
}

const [NEAREST, BILINEAR, BICUBIC] = [0, 2, 3];
const HALVES = { image_mean: 0.5, image_std: 0.5 };
const OF_IMAGENET = { image_mean: IMAGENET.mean, image_std: IMAGENET.std };
const OF_CLIP = {
  image_mean: [0.48145466, 0.4578275, 0.40821073],
  image_std: [0.26862954, 0.26130258, 0.27577711],
};

const RESCALED = { do_resize: true, resample: BILINEAR, do_rescale: true, rescale_factor: 1 / 255 };
const PLAIN = { ...RESCALED, size: 224, do_normalize: true, ...HALVES };
const CROPPED = { ...PLAIN, resample: BICUBIC, do_center_crop: true, crop_size: 224 };
const MOBILENET = { defaults: { ...CROPPED, size: 256, resample: BILINEAR }, bareIsShorter: true };
const DETR: ProcessorClass = {
  defaults: { ...PLAIN, ...OF_IMAGENET, size: 800, max_size: 1333, do_pad: true, pad_size: null },
  bareIsShorter: true,
  detections: 'best-class',
  masksPadding: true,
};

/** By their names without `ImageProcessor`. */
export const CLASSES: Record<string, ProcessorClass> = {
  Beit: { defaults: { ...CROPPED, size: 256 }, fast: { size: 224, do_center_crop: false } },
  Bit: { defaults: { ...CROPPED, ...OF_CLIP }, bareIsShorter: true },
  CLIP: { defaults: { ...CROPPED, ...OF_CLIP, use_square_size: false }, bareIsShorter: true },
  ConditionalDetr: { ...DETR, detections: 'top-100' },
  ConvNext: {
    defaults: { ...PLAIN, size: 384, crop_pct: 224 / 256 },
    bareIsShorter: true,
    sizing: 'convnext',
  },
  DeformableDetr: { ...DETR, detections: 'top-100' },
  DeiT: { defaults: { ...CROPPED, size: 256 } },
  Detr: DETR,
  DPT: {
    defaults: {
      ...PLAIN,
      size: 384,
      resample: BICUBIC,
      keep_aspect_ratio: false,
      ensure_multiple_of: 1,
      do_pad: false,
      size_divisor: null,
    },
    sizing: 'dpt',
  },
  EfficientNet: {
    defaults: {
      ...PLAIN,
      size: 346,
      resample: NEAREST,
      do_center_crop: false,
      crop_size: 289,
      rescale_offset: false,
      include_top: true,
    },
  },
  Levit: { defaults: { ...CROPPED, ...OF_IMAGENET }, bareIsShorter: true, sizing: 'levit' },
  MobileNetV1: MOBILENET,
  MobileNetV2: MOBILENET,
  MobileViT: {
    defaults: {
      ...RESCALED,
      size: 224,
      do_center_crop: true,
      crop_size: 256,
      do_flip_channel_order: true,
    },
    bareIsShorter: true,
  },
  Perceiver: { defaults: { ...CROPPED, ...OF_IMAGENET, crop_size: 256 }, sizing: 'perceiver' },
  PoolFormer: {
    defaults: { ...CROPPED, ...OF_IMAGENET, crop_pct: 0.9 },
    bareIsShorter: true,
    sizing: 'poolformer',
  },
  Pvt: { defaults: { ...PLAIN, ...OF_IMAGENET } },
  RTDetr: {
    defaults: {
      ...PLAIN,
      ...OF_IMAGENET,
      size: { height: 640, width: 640 },
      do_normalize: false,
      do_pad: false,
      pad_size: null,
    },
    detections: 'top-queries',
  },
  Segformer: { defaults: { ...PLAIN, ...OF_IMAGENET, size: 512 } },
  Siglip: { defaults: { ...PLAIN, resample: BICUBIC } },
  ViT: { defaults: PLAIN },
  Yolos: { ...DETR, sizing: 'yolos', masksPadding: false },
};

/** For a config of any other class, or of none: the keys that most classes share. */
export function guessedClass(config: Options): ProcessorClass {
  const defaults = {
    ...CROPPED,
    resample: BILINEAR,
    do_center_crop: false,
    do_flip_channel_order: false,
    max_size: null,
  };
  if (typeof config.crop_pct !== 'number')
    return { defaults, bareIsShorter: typeof config.max_size === 'number' };
  return {
    defaults: { ...defaults, resample: BICUBIC, crop_pct: null },
    bareIsShorter: true,
    sizing: config.do_center_crop === true ? 'poolformer' : 'convnext',
  };
}

/** The model types that Transformers gives each class when a config names none. */
const MODEL_TYPES: Record<string, string[]> = {
  Beit: ['beit', 'data2vec-vision'],
  Bit: ['bit', 'dinov2', 'focalnet', 'hiera'],
  CLIP: ['clip', 'metaclip_2'],
  ConditionalDetr: ['conditional_detr'],
  ConvNext: ['convnext', 'convnextv2', 'cvt', 'regnet', 'resnet', 'van'],
  DeformableDetr: ['deformable_detr'],
  DeiT: ['deit'],
  Detr: ['detr', 'table-transformer'],
  DPT: ['dpt'],
  EfficientNet: ['efficientnet'],
  Levit: ['levit'],
  MobileNetV1: ['mobilenet_v1'],
  MobileNetV2: ['mobilenet_v2'],
  MobileViT: ['mobilevit', 'mobilevitv2'],
  Perceiver: ['perceiver'],
  PoolFormer: ['poolformer'],
  Pvt: ['pvt', 'pvt_v2'],
  RTDetr: ['rt_detr', 'rt_detr_v2', 'd_fine'],
  Segformer: ['segformer', 'upernet'],
  Siglip: ['siglip'],
  ViT: ['dinat', 'ijepa', 'nat', 'swiftformer', 'swin', 'swinv2', 'vit', 'vit_mae', 'vit_msn'],
  Yolos: ['yolos'],
};

export function classOfModelType(type: unknown): ProcessorClass | undefined {
  const [name = ''] =
    Object.entries(MODEL_TYPES).find(([, types]) => types.includes(type as string)) ?? [];
  return CLASSES[name];
}
