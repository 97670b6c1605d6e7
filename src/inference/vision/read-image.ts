import { toFloat16 } from '../../formats/tensor/float16.js';
import { isRecord } from '../../formats/values/record.js';
import { allocate, toFloat32, type Tensor } from '../../formats/tensor/tensor.js';
import { toTensor } from '../../formats/tensor/to-tensor.js';
import { Cost } from '../../sdk/handler/cost.js';
import { invalidInput, messageOf } from '../../sdk/handler/errors.js';
import { payloadOf } from '../../sdk/handler/payload.js';
import { v2ParametersOf } from '../../sdk/handler/v2-request.js';
import { decodingFailed, invalidImage } from './blame.js';
import { decodePixels, type Pixels } from './decode.js';
import { areaOf, type Size } from './geometry.js';
import type { ImageInput } from './image-input.js';
import { addInput } from './picture-cost.js';
import { finalSizeOf } from './preprocessing.js';

/** What Transformers' pipelines for pictures take. */
const PIPELINE_PARAMETERS = { top_k: 0, topk: 0, threshold: 0, function_to_apply: 0, pool: 0 };

export interface Image extends Tensor {
  /** The picture's size before it was scaled. */
  source: Size;
}

const BASE64_PREFIX = /^\s*(data:[^,]{0,80},)?(?=[\w+/\r\n-]{24})/;

/**
 * Turns a request into one item for `runBatch`. As with TorchServe, it may be an image file, that
 * file in base64, or the finished tensor as nested lists. Decoding works on other threads.
 *
 * @param cost The request's, from `context.costOf`. With it, a large picture waits for the rest of its batch.
 * @throws PredictionException with 400 if the request is at fault
 */
export async function readImage(
  request: unknown,
  input: ImageInput,
  cost = new Cost(input.limits),
): Promise<Image> {
  const payload = payloadOf(request);
  const hasOwn = isRecord(request) && 'parameters' in request && !('datatype' in request);
  if (hasOwn || Object.keys(v2ParametersOf(request, PIPELINE_PARAMETERS) ?? {}).length > 0)
    invalidInput("an image request takes no parameters; set them in the model's config");
  if (Array.isArray(payload)) {
    const image = fromLists(payload, input);
    addInput(cost, image.source, input);
    return image;
  }
  const pixels = await decodePixels(fileOf(payload), input, cost);
  return {
    type: input.type,
    dims: dimsOf(pixels.plan.output, input),
    data: normalized(pixels, input),
    source: pixels.source,
  };
}

function dimsOf({ height, width }: Size, { channels, channelsLast }: ImageInput): number[] {
  return channelsLast ? [height, width, channels] : [channels, height, width];
}

function fromLists(lists: unknown[], input: ImageInput): Image {
  let tensor: Tensor;
  try {
    tensor = toTensor(lists, input.type);
  } catch (error) {
    decodingFailed(error, messageOf(error));
  }
  const [height = 1, width = 1] = tensor.dims.slice(input.channelsLast ? 0 : 1);
  const source = input.size ?? finalSizeOf(input.steps) ?? { height, width };
  const dims = dimsOf(source, input);
  if (tensor.data.length === 0) invalidImage('the tensor is empty');
  if (toFloat32(tensor).includes(NaN)) invalidImage('the tensor holds a null or a NaN');
  if (tensor.dims.join() === dims.join()) return { ...tensor, source };
  invalidImage(
    `as a tensor it must have the shape [${dims.join(', ')}], not [${tensor.dims.join(', ')}]`,
  );
}

function fileOf(payload: unknown): Buffer {
  if (typeof payload !== 'string' && !(payload instanceof Uint8Array)) {
    invalidImage('send an image file as the body, or as a field named "data"');
  }
  if (payload.length === 0) invalidImage('the body is empty');
  // No image format starts with this much base64 text.
  const bytes =
    typeof payload === 'string'
      ? Buffer.from(payload)
      : Buffer.from(payload.buffer, payload.byteOffset, payload.length);
  const prefix = BASE64_PREFIX.exec(bytes.toString('latin1', 0, 160))?.[0];
  return prefix === undefined
    ? bytes
    : Buffer.from(bytes.toString('latin1', prefix.length), 'base64');
}

function normalized(
  { raster, plan: { output, place } }: Pixels,
  input: ImageInput,
): Tensor['data'] {
  const { type, channels, channelsLast, steps } = input;
  const { values, channels: step } = raster;
  const area = areaOf(output);
  const data = allocate(type, area * channels);
  for (let channel = 0; channel < channels; channel++) {
    const table = valuesOfLevels(channel, input);
    const [start, stride] = channelsLast ? [channel, channels] : [channel * area, 1];
    if (areaOf(place) < area && steps.padding !== 'zero') {
      const padding = table[steps.padding?.[channel] ?? 0] as number;
      for (let pixel = 0; pixel < area; pixel++) data[start + pixel * stride] = padding;
    }
    let from = step === 1 ? 0 : steps.flipsChannels ? 2 - channel : channel;
    for (let row = 0; row < place.height; row++) {
      let to = start + ((place.top + row) * output.width + place.left) * stride;
      for (let column = 0; column < place.width; column++, from += step, to += stride)
        data[to] = table[values[from] as number] as number;
    }
  }
  return data;
}

function valuesOfLevels(channel: number, { type, steps }: ImageInput): Float32Array {
  const mean = steps.mean[channel] ?? steps.mean[0] ?? 0;
  const std = steps.std[channel] ?? steps.std[0] ?? 1;
  return new Float32Array(256).map((_, level) => {
    const value = (level / 255 - mean) / std;
    return type === 'uint8' ? level : type === 'float16' ? toFloat16(value) : value;
  });
}
