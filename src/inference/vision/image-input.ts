import type { Context } from '../../sdk/handler/context.js';
import type { Settings } from '../../formats/model-dir/settings.js';
import { limitsOf } from '../../sdk/handler/cost.js';
import { expects } from '../../formats/values/expects.js';
import { handlerSetting } from '../../sdk/handler/handler-settings.js';
import type { OnnxModel } from '../onnx/model.js';
import { readModelJson } from '../onnx/model-json.js';
import { warnOfUnsupported } from '../onnx/warn-unsupported.js';
import { fixedSizeOf, isSameSize, type Geometry, type Size } from './geometry.js';
import { inspectProcessor } from './inspections.js';
import { loadSharp, type Reading } from './picture.js';
import {
  centreOf,
  finalSizeOf,
  USUAL_SIZE,
  usualSteps,
  type Preprocessing,
} from './preprocessing.js';
import { classOfModelType } from './processors/classes.js';
import { PROCESSOR_CONFIG, readProcessor } from './processors/read-processor.js';
import { stepsOf, type Transform } from './transforms.js';

/** How to turn a picture into a model's input. Make it with `imageInputOf`. */
export interface ImageInput {
  readonly type: 'float32' | 'float16' | 'uint8';
  readonly channels: 1 | 3;
  readonly channelsLast: boolean;
  /** False shrinks with sharp's filters, which are quicker than Pillow's and give other values. */
  readonly exactScaling?: boolean;
  /** @internal A uint8 input takes the pixels without the statistics. */
  readonly steps: Preprocessing;
  /** @internal The only size that the model takes, where the steps do not make sure of it. */
  readonly size?: Size;
  /** @internal */
  readonly reading: Reading;
  /** @internal For a picture that is read without its request's cost. */
  readonly limits: Settings;
  /** @internal Whether the model's work is the same for a picture of any size. */
  readonly hasFixedWork: boolean;
}

/**
 * Takes size, channels and layout from the model's first input. The steps are those of its
 * `preprocessor_config.json` or timm config, else TorchServe's, and `handler:` settings change either.
 *
 * @param usual What TorchServe does: `raw` for its detectors, which scale and normalize by themselves.
 *   Or transforms, which then are all of the steps.
 */
export function imageInputOf(
  model: OnnxModel,
  context: Context,
  usual: 'imagenet' | 'raw' | Transform = 'imagenet',
): ImageInput {
  const { name, type, dims } = model.inputs[0] ?? { name: '', type: 'float32', dims: [] };
  const picture = dims.slice(-3);
  const isChannels = (dim: unknown): dim is 1 | 3 => dim === 1 || dim === 3;
  const channelsLast = !isChannels(picture[0]) && isChannels(picture[2]);
  const [depth, height, width] = channelsLast ? [picture[2], picture[0], picture[1]] : picture;
  const channels = typeof depth === 'string' ? 3 : depth;
  const hasRank = dims.length === 4 || (dims.length === 3 && usual !== 'imagenet');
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

  // So that a broken installation fails the load, and not each request.
  loadSharp();
  const common = {
    type,
    channels,
    channelsLast,
    exactScaling: handlerSetting(context, 'exactScaling', expects.boolean) ?? true,
    limits: limitsOf(context.modelYamlConfig, context.systemProperties.limitMaxImagePixels),
  };
  const turns = handlerSetting(context, 'exifOrientation', expects.boolean);
  if (typeof usual === 'object') {
    const steps = stepsOf(usual, channels);
    const isFixed = typeof width === 'number' && typeof height === 'number';
    const [size, gives] = [isFixed ? { width, height } : undefined, finalSizeOf(steps)];
    if (size && gives && !isSameSize(size, gives)) {
      throw new Error(
        `The transforms give ${gives.width}x${gives.height}, and the model takes ${size.width}x${size.height}`,
      );
    }
    // Pillow turns no photo unless it is asked to.
    const reading = { turns: turns ?? false, clipsDeepGrey: true };
    return { ...common, steps, size, reading, hasFixedWork: (size ?? gives) !== undefined };
  }

  const side = handlerSetting(context, 'imageSize', expects.whole(1));
  const [inputHeight, inputWidth] = [height, width].map((dim) =>
    typeof dim === 'number' ? dim : side,
  );
  const size = inputHeight && inputWidth ? { width: inputWidth, height: inputHeight } : undefined;
  const processor = readProcessor((file) => readModelJson(context, file));
  const steps = processor?.steps ?? usualSteps(size, channels, usual);
  warnOfUnsupported(context, inspectProcessor);
  if (!processor) warnIfProcessorIsMissing(context);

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
  if (processor && side === undefined && geometry.scale === size && size) {
    console.warn(
      `The model takes only ${size.width}x${size.height}, which its image processor does not give, so each picture is stretched to that size`,
    );
  }
  return {
    ...common,
    reading: {
      turns: turns ?? true,
      // TorchServe's own steps fail on such a picture, so there they have no answer to follow.
      clipsDeepGrey: processor !== undefined,
    },
    hasFixedWork: fixedSizeOf(geometry) !== undefined || (usual === 'raw' && !processor),
    steps: { ...steps, geometry, mean: perChannel('mean'), std: perChannel('std') },
  };
}

function warnIfProcessorIsMissing(context: Context): void {
  const { model_type: type } = readModelJson(context, 'config.json');
  if (!classOfModelType(type) || context.modelYamlConfig.handler?.mean) return;
  console.warn(
    `This ${String(type)} model has no ${PROCESSOR_CONFIG}, so pictures get TorchServe's usual steps, which may not be those that it was trained with`,
  );
}

/** Applies `handler.resize`, and makes sure that the result has the size that the model demands. */
function fitted(geometry: Geometry, demanded: Size | undefined, context: Context): Geometry {
  const gives = fixedSizeOf(geometry);
  const kept = demanded ?? gives ?? USUAL_SIZE;
  const shortSide = Math.min(kept.width, kept.height);
  const resize = handlerSetting(context, 'resize', expects.whole(shortSide));
  if (resize !== undefined) return centreOf(kept, resize / shortSide);
  return !demanded || (gives && isSameSize(gives, demanded)) ? geometry : { scale: demanded };
}
