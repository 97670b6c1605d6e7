import type { Context } from '../handler/context.js';
import { countSetting, handlerSetting } from '../handler/handler-settings.js';
import type { OnnxModel } from '../onnx/model.js';

/** How to turn a picture into a model's input. */
export interface ImageInput {
  type: 'float32' | 'float16' | 'uint8';
  channels: 1 | 3;
  height: number;
  width: number;
  channelsLast: boolean;
  /** The picture is scaled until it covers this many times the input's size, and its centre is kept. */
  zoom: number;
  /** Per channel, for values from 0 to 1. A uint8 input takes the pixels as they are. */
  mean: readonly number[];
  std: readonly number[];
  /** Whether to refuse pictures so large that Pillow takes them for decompression bombs. */
  limitPixels: boolean;
}

/** TorchServe's `image_classifier`: resize to 256, crop to 224, and ImageNet's statistics. */
const IMAGENET = {
  size: 224,
  zoom: 256 / 224,
  mean: [0.485, 0.456, 0.406],
  std: [0.229, 0.224, 0.225],
};
/** ImageNet's statistics mean nothing for a greyscale model, and its margin would cut off a digit. */
const GREYSCALE = { size: 224, zoom: 1, mean: [0], std: [1] };

/** Takes size, channels and layout from the model's first input, and the rest from `handler:` settings. */
export function imageInputOf(model: OnnxModel, context: Context): ImageInput {
  const { name, type, dims } = model.inputs[0] ?? { name: '', type: 'float32', dims: [] };
  const isChannels = (dim: unknown): dim is 1 | 3 => dim === 1 || dim === 3;
  const channelsLast = !isChannels(dims[1]) && isChannels(dims[3]);
  const [depth, height, width] = channelsLast ? [dims[3], dims[1], dims[2]] : dims.slice(1);
  const channels = typeof depth === 'string' ? 3 : depth;
  if (
    dims.length !== 4 ||
    !isChannels(channels) ||
    (type !== 'float32' && type !== 'float16' && type !== 'uint8')
  ) {
    throw new Error(
      `The model's input "${name}" is ${type}[${dims.join(', ')}], and an image input is float or uint8 ` +
        `[batch, channels, height, width] or [batch, height, width, channels], with 1 or 3 channels`,
    );
  }

  const defaults = channels === 3 ? IMAGENET : GREYSCALE;
  const size = countSetting(context, 'imageSize') ?? defaults.size;
  const area = {
    height: typeof height === 'number' ? height : size,
    width: typeof width === 'number' ? width : size,
  };
  const shortSide = Math.min(area.height, area.width);
  const resize = countSetting(context, 'resize');
  if (resize !== undefined && resize < shortSide) {
    throw new Error(
      `handler.resize must be at least the model's ${shortSide} pixels, not ${resize}`,
    );
  }
  const perChannel = (setting: 'mean' | 'std'): readonly number[] => {
    const accepts = (value: unknown): value is number[] =>
      Array.isArray(value) &&
      value.length === channels &&
      value.every((item) => Number.isFinite(item) && (setting === 'mean' || item > 0));
    return (
      handlerSetting(context, setting, `a list of ${channels} number(s)`, accepts) ??
      defaults[setting]
    );
  };
  return {
    type,
    channels,
    ...area,
    channelsLast,
    zoom: resize === undefined ? defaults.zoom : resize / shortSide,
    mean: perChannel('mean'),
    std: perChannel('std'),
    limitPixels: context.systemProperties.limitMaxImagePixels,
  };
}
