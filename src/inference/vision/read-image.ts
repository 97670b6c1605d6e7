import { toFloat16 } from '../../formats/tensor/float16.js';
import { isRecord } from '../../formats/values/record.js';
import { allocate, type Tensor } from '../../formats/tensor/tensor.js';
import { toTensor } from '../../formats/tensor/to-tensor.js';
import { invalidInput, messageOf, PredictionException } from '../../sdk/handler/errors.js';
import { payloadOf } from '../../sdk/handler/payload.js';
import { decodePixels } from './decode.js';
import type { Size } from './geometry.js';
import type { ImageInput } from './image-input.js';

export interface Image extends Tensor {
  /** The picture's size before it was scaled. */
  source: Size;
}

const BASE64_PREFIX = /^\s*(data:[^,]{0,80},)?(?=[\w+/\r\n-]{24})/;

/**
 * Turns a request into one item for `runBatch`. As with TorchServe, it may be an image file, that
 * file in base64, or the finished tensor as nested lists. Decoding works on other threads.
 *
 * @throws PredictionException with 400
 */
export async function readImage(request: unknown, input: ImageInput): Promise<Image> {
  const payload = payloadOf(request);
  if (isRecord(request) && 'parameters' in request && !('datatype' in request))
    invalidInput("an image request takes no parameters; set them in the model's config");
  try {
    if (Array.isArray(payload)) return fromLists(payload, input);
    const pixels = await decodePixels(fileOf(payload), input);
    return {
      type: input.type,
      dims: dimsOf(pixels, input),
      data: normalized(pixels.values, input),
      source: pixels.source,
    };
  } catch (error) {
    throw new PredictionException(`Invalid image: ${messageOf(error).trim()}`, 400);
  }
}

function dimsOf({ height, width }: Size, { channels, channelsLast }: ImageInput): number[] {
  return channelsLast ? [height, width, channels] : [channels, height, width];
}

function fromLists(lists: unknown[], input: ImageInput): Image {
  const tensor = toTensor(lists, input.type);
  const [height = 1, width = 1] = tensor.dims.slice(input.channelsLast ? 0 : 1);
  const { crop, stretch } = input.steps.geometry;
  const source = crop ?? stretch ?? { height, width };
  const dims = dimsOf(source, input);
  if (tensor.data.length === 0) throw new Error('the tensor is empty');
  if (tensor.dims.join() === dims.join()) return { ...tensor, source };
  throw new Error(
    `as a tensor it must have the shape [${dims.join(', ')}], not [${tensor.dims.join(', ')}]`,
  );
}

function fileOf(payload: unknown): Uint8Array {
  if (typeof payload !== 'string' && !(payload instanceof Uint8Array)) {
    throw new Error('send an image file as the body, or as a field named "data"');
  }
  if (payload.length === 0) throw new Error('the body is empty');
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
  pixels: Uint8Array | Uint8ClampedArray,
  { type, channels, channelsLast, steps: { mean, std, flipsChannels } }: ImageInput,
): Tensor['data'] {
  const data = allocate(type, pixels.length);
  const area = pixels.length / channels;
  for (let channel = 0; channel < channels; channel++) {
    const table = Float32Array.from({ length: 256 }, (_, level) => {
      const value = (level / 255 - (mean[channel] ?? 0)) / (std[channel] ?? 1);
      return type === 'uint8' ? level : type === 'float16' ? toFloat16(value) : value;
    });
    const from = flipsChannels ? channels - 1 - channel : channel;
    const [start, stride] = channelsLast ? [channel, channels] : [channel * area, 1];
    for (let pixel = 0; pixel < area; pixel++) {
      data[start + pixel * stride] = table[pixels[pixel * channels + from] as number] as number;
    }
  }
  return data;
}
