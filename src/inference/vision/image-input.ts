import type { Context } from '../../sdk/handler/context.js';
import { expects } from '../../formats/values/expects.js';
import { handlerSetting } from '../../sdk/handler/handler-settings.js';
import type { OnnxModel } from '../onnx/model.js';
import { readModelJson } from '../onnx/model-json.js';
import type { Geometry, Size } from './geometry.js';
import { preprocessingOf, type Preprocessing } from './preprocessor.js';

/** How to turn a picture into a model's input. Make it with `imageInputOf`. */
export interface ImageInput {
  readonly type: 'float32' | 'float16' | 'uint8';
  readonly channels: 1 | 3;
  readonly channelsLast: boolean;
  /** Shrinks exactly as Pillow does, which is slower and works on the main thread. */
  readonly exactScaling?: boolean;
  /** @internal A uint8 input takes the pixels without the statistics. */
  readonly steps: Preprocessing;
  /** @internal Whether to refuse pictures so large that Pillow takes them for decompression bombs. */
  readonly limitPixels: boolean;
}

/** TorchServe's classifier and segmenter resize to 256, crop to 224, and use ImageNet's statistics. */
const IMAGENET = { zoom: 256 / 224, mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225] };
const USUAL_SIZE = 224;

/**
 * Takes size, channels and layout from the model's first input. The steps are those of its
 * `preprocessor_config.json`, else TorchServe's, and `handler:` settings change either.
 *
 * @param usual What TorchServe does: `raw` for its detectors, which scale and normalize by themselves.
 */
export function imageInputOf(
  model: OnnxModel,
  context: Context,
  usual: 'imagenet' | 'raw' = 'imagenet',
): ImageInput {
  const { name, type, dims } = model.inputs[0] ?? { name: '', type: 'float32', dims: [] };
  const picture = dims.slice(-3);
  const isChannels = (dim: unknown): dim is 1 | 3 => dim === 1 || dim === 3;
  const channelsLast = !isChannels(picture[0]) && isChannels(picture[2]);
  const [depth, height, width] = channelsLast ? [picture[2], picture[0], picture[1]] : picture;
  const channels = typeof depth === 'string' ? 3 : depth;
  const hasRank = dims.length === 4 || (dims.length === 3 && usual === 'raw');
  if (
    !hasRank ||
    !isChannels(channels) ||
    (type !== 'float32' && type !== 'float16' && type !== 'uint8')
  ) {
    throw new Error(
      `The model's input "${name}" is ${type}[${dims.join(', ')}], and an image input is float or uint8 ` +
        `[batch, channels, height, width] or [batch, height, width, channels], with 1 or 3 channels`,
    );
  }

  const side = handlerSetting(context, 'imageSize', expects.whole(1));
  const [inputHeight, inputWidth] = [height, width].map((dim) =>
    typeof dim === 'number' ? dim : side,
  );
  const size = inputHeight && inputWidth ? { width: inputWidth, height: inputHeight } : undefined;
  const config = readModelJson(context, 'preprocessor_config.json');
  const steps =
    Object.keys(config).length > 0
      ? preprocessingOf(config, channels)
      : usualSteps(size, channels, usual);

  const perChannel = (setting: 'mean' | 'std'): readonly number[] => {
    const accepts = (value: unknown): boolean =>
      Array.isArray(value) &&
      value.length === channels &&
      value.every((item) => Number.isFinite(item) && (setting === 'mean' || item > 0));
    return (
      handlerSetting(
        context,
        setting,
        expects.rule<number[]>(`a list of ${channels} number(s)`, accepts),
      ) ?? steps[setting]
    );
  };
  const geometry = fitted(steps.geometry, size, context);
  const limitPixels = context.systemProperties.limitMaxImagePixels;
  return {
    type,
    channels,
    channelsLast,
    limitPixels,
    steps: { ...steps, geometry, mean: perChannel('mean'), std: perChannel('std') },
  };
}

function usualSteps(
  size: Size | undefined,
  channels: number,
  usual: 'imagenet' | 'raw',
): Preprocessing {
  const plain = {
    filter: 'linear' as const,
    mean: new Array<number>(channels).fill(0),
    std: new Array<number>(channels).fill(1),
  };
  if (usual === 'raw') return { ...plain, geometry: {} };
  const kept = size ?? { width: USUAL_SIZE, height: USUAL_SIZE };
  // ImageNet's statistics mean nothing for a greyscale model, and its margin would cut off a digit.
  if (channels === 1) return { ...plain, geometry: centreOf(kept, 1) };
  return {
    ...plain,
    mean: IMAGENET.mean,
    std: IMAGENET.std,
    geometry: centreOf(kept, IMAGENET.zoom),
  };
}

function centreOf(kept: Size, zoom: number): Geometry {
  return {
    cover: { width: Math.round(kept.width * zoom), height: Math.round(kept.height * zoom) },
    crop: { ...kept, rounding: 'even' },
  };
}

/** Applies `handler.resize`, and makes sure that the result has the size that the model demands. */
function fitted(geometry: Geometry, demanded: Size | undefined, context: Context): Geometry {
  const gives = geometry.crop ?? geometry.stretch;
  const kept = demanded ?? gives ?? { width: USUAL_SIZE, height: USUAL_SIZE };
  const shortSide = Math.min(kept.width, kept.height);
  const resize = handlerSetting(context, 'resize', expects.whole(shortSide));
  if (resize !== undefined) return centreOf(kept, resize / shortSide);
  return !demanded || (gives?.width === demanded.width && gives.height === demanded.height)
    ? geometry
    : { stretch: demanded };
}
