// Explanations without gradients. A part of the input is blanked, and its importance is how far the
// model's raw score for the target class then falls.

import {
  expects,
  handlerSetting,
  invalidInput,
  type Context,
  type Cost,
  type Tensor,
} from 'torchserve-node';
import { floatsOf, type OnnxModel } from 'torchserve-node/onnx';
import type { Encoding, Tokenizer } from 'torchserve-node/text';
import type { ImageInput } from 'torchserve-node/vision';

/** The most patches along a side, unless a window is set. */
const USUAL_PATCHES = 8;
const PICTURES_PER_RUN = 4;
/** The least that a value takes in JSON, with its comma. */
const LEAST_VALUE_BYTES = 2;

export interface Question {
  model: OnnxModel;
  input: ImageInput;
  /** A patch's side, in pixels. */
  window: number | undefined;
  target: unknown;
  cost: Cost;
}

export interface TokenImportances {
  importances: number[];
  words: string[];
}

export function windowOf(context: Context): number | undefined {
  return handlerSetting(context, 'occlusionWindow', expects.whole(1));
}

/** A tensor of the picture's shape, in which each value is the importance of its patch. */
export async function occludePicture(image: Tensor, question: Question): Promise<Tensor> {
  const { model, input, cost } = question;
  const [height = 1, width = 1] = image.dims.slice(input.channelsLast ? 0 : 1);
  const area = height * width;
  const affordable = Math.floor(Math.sqrt(Math.max(1, cost.limitOf('inputPixels') / area - 1)));
  const [down, across] = [height, width].map(
    (side) => question.window ?? Math.ceil(side / Math.min(USUAL_PATCHES, affordable)),
  ) as [number, number];
  const columns = Math.ceil(width / across);
  const count = Math.ceil(height / down) * columns;
  cost.add('inputPixels', count * area, `An explanation runs the model ${count + 1} times`);
  cost.add('answerBytes', LEAST_VALUE_BYTES * image.data.length);

  const paint = (values: Float32Array, patch: number, value: number): void => {
    const [top, left] = [Math.floor(patch / columns) * down, (patch % columns) * across];
    const [planes, step] = input.channelsLast ? [1, input.channels] : [input.channels, 1];
    for (let plane = 0; plane < planes; plane++) {
      for (let row = top; row < Math.min(height, top + down); row++) {
        const start = plane * area + row * width;
        values.fill(value, (start + left) * step, (start + Math.min(width, left + across)) * step);
      }
    }
  };
  const output = model.outputs[0]?.name ?? '';
  const scoresOf = async (pictures: Tensor[]): Promise<Float32Array[]> =>
    (await model.runBatch(pictures, [output])).map((outputs) => floatsOf(outputs, output));

  const [whole = new Float32Array()] = await scoresOf([image]);
  const target = classOf(question.target, whole.length);
  const data = new Float32Array(image.data.length);
  for (let first = 0; first < count; first += PICTURES_PER_RUN) {
    cost.checkTime();
    const blanked = Array.from({ length: Math.min(PICTURES_PER_RUN, count - first) }, (_, at) => {
      // In every type of picture, the value 0 is all zero bits.
      const values = (image.data as Float32Array).slice();
      paint(values, first + at, 0);
      return { ...image, data: values };
    });
    for (const [at, scores] of (await scoresOf(blanked)).entries())
      paint(data, first + at, (whole[target] as number) - (scores[target] as number));
  }
  return { type: 'float32', dims: image.dims, data };
}

/** The text as it is and without each of its tokens, and the answer that their scores give. */
export function occludeTokens(
  encoding: Encoding,
  tokenizer: Pick<Tokenizer, 'tokenOf'> & {
    facts: { unknownId: number | undefined; padId: number };
  },
  target: unknown,
  cost: Cost,
): { encodings: Encoding[]; answer: (scores: Float32Array[]) => TokenImportances } {
  const { ids, parts } = encoding;
  const places = parts.flatMap(({ start, length }) =>
    Array.from({ length }, (_, at) => start + at),
  );
  cost.check(
    'tokens',
    (places.length + 1) * ids.length,
    'An explanation runs the text once for each of its tokens, so send a shorter one',
  );
  classOf(target, Infinity);
  const blank = tokenizer.facts.unknownId ?? tokenizer.facts.padId;
  return {
    encodings: [encoding, ...places.map((place) => ({ ...encoding, ids: ids.with(place, blank) }))],
    answer([whole = new Float32Array(), ...others]) {
      const index = classOf(target, whole.length);
      return {
        importances: others.map((scores) => (whole[index] as number) - (scores[index] as number)),
        // TorchServe drops byte-level BPE's mark for a space.
        words: places.map((place) => tokenizer.tokenOf(ids[place] as number).replaceAll('Ġ', '')),
      };
    },
  };
}

/** A form's field comes as text or bytes. As in Python, no target means class 0. */
function classOf(target: unknown, classes: number): number {
  const text = target instanceof Uint8Array ? Buffer.from(target).toString() : target;
  const index = typeof text === 'string' && /^\s*\d+\s*$/.test(text) ? Number(text) : (text ?? 0);
  if (expects.whole(0, classes - 1).accepts(index)) return index;
  const range = classes < Infinity ? `, from 0 to ${classes - 1}` : '';
  return invalidInput(`"target" must be the number of a class${range}`);
}
