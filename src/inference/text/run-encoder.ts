import { allocate, stack, type Tensor } from '../../formats/tensor/tensor.js';
import type { Slice } from '../../sdk/handler/deadline.js';
import type { OnnxModel, Tensors, TensorSpec } from '../onnx/model.js';
import { splitByLength } from './split-by-length.js';
import type { Encoding, Tokenizer } from './tokenizer.js';

/** On an accelerator, padding is cheap and runs are dear. */
const GPU_RUN_COST = 2048;
/** These bound a run's time and memory. An output can be as wide as the vocabulary. */
const MAX_TOKENS_PER_RUN = { cpu: 2048, other: 8192 };
const MAX_OUTPUT_VALUES = 2 ** 25;

type ValueAt = (encoding: Encoding, position: number, padId: number) => number;

const TOKEN_VALUES = new Map<string, ValueAt>([
  ['input_ids', ({ ids }, position, padId) => ids[position] ?? padId],
  ['attention_mask', ({ ids }, position) => (position < ids.length ? 1 : 0)],
  ['token_type_ids', ({ typeIds }, position) => typeIds[position] ?? 0],
  [
    'position_ids',
    ({ positionIds }, position) => (positionIds ? (positionIds[position] ?? 0) : position),
  ],
]);

function valuesOf(input: string): ValueAt {
  const valueAt = TOKEN_VALUES.get(input);
  if (valueAt) return valueAt;
  throw new Error(
    `The model has an input "${input}"; a text encoder's are among ${[...TOKEN_VALUES.keys()].join(', ')}`,
  );
}

/** A model of another kind could answer no request, so it fails the load. */
export function checkEncoderInputs({ inputs }: OnnxModel): void {
  for (const { name } of inputs) valuesOf(name);
}

export interface EncoderItem {
  encoding: Encoding;
  take: (outputs: Tensors) => void;
}

/**
 * The runs that take texts through a transformer encoder, grouped by length, the shortest first.
 *
 * @param ignoresPadding False for a model that reads padding in spite of its mask.
 */
export function encoderRuns(
  model: OnnxModel,
  items: readonly EncoderItem[],
  padId: number,
  outputNames: readonly string[],
  ignoresPadding = true,
): Slice[] {
  const fixedLength = model.inputs[0]?.dims[1];
  const lengths = items.map(({ encoding }) =>
    typeof fixedLength === 'number' ? fixedLength : encoding.ids.length,
  );
  // Without a mask the model would read the padding, so only equal lengths may share a run.
  const canPad = ignoresPadding && model.inputs.some(({ name }) => name === 'attention_mask');
  const runCost = !canPad ? 1e-9 : model.provider === 'cpu' ? undefined : GPU_RUN_COST;
  const width = Number(model.outputs.find(({ name }) => name === outputNames[0])?.dims[2]) || 1;
  const maxTokens = Math.min(
    MAX_TOKENS_PER_RUN[model.provider === 'cpu' ? 'cpu' : 'other'],
    MAX_OUTPUT_VALUES / width,
  );

  return splitByLength(lengths, maxTokens, runCost).map((run) => {
    const members = run.flatMap((index) => items[index] ?? []);
    const length = lengths[run.at(-1) ?? 0] ?? 0;
    return {
      size: members.length * length,
      async run() {
        const outputs = await model.runBatch(
          members.map(({ encoding }) => feedsFor(model, encoding, length, padId)),
          outputNames,
        );
        members.forEach(({ take }, row) => take(outputs[row] ?? {}));
      },
    };
  });
}

/**
 * The inputs for one `model.run`, each of `[texts, length]`, padded on the side that the tokenizer says.
 *
 * @param length By default the model's only length, else the longest encoding's.
 */
export function padEncodings(
  encodings: readonly Encoding[],
  model: OnnxModel,
  { facts: { padId, padsLeft } }: Tokenizer,
  length?: number,
): Tensors {
  const longest = encodings.reduce((most, { ids }) => Math.max(most, ids.length), 0);
  const fixed = model.inputs[0]?.dims[1];
  const width = length ?? (typeof fixed === 'number' ? fixed : longest);
  if (longest > width)
    throw new RangeError(`An encoding has ${longest} tokens, and the length is ${width}`);
  const rowOf = (input: TensorSpec, encoding: Encoding): Tensor =>
    feedFor(input, encoding, width, padId, padsLeft ? width - encoding.ids.length : 0);
  return Object.fromEntries(
    model.inputs.map((input) => [input.name, stack(encodings.map((one) => rowOf(input, one)))]),
  );
}

/** One text as an item for `runBatch`, padded on the right. */
export function feedsFor(
  model: OnnxModel,
  encoding: Encoding,
  length: number,
  padId: number,
): Tensors {
  return Object.fromEntries(
    model.inputs.map((input) => [input.name, feedFor(input, encoding, length, padId)]),
  );
}

function feedFor(
  { name, type }: TensorSpec,
  encoding: Encoding,
  length: number,
  padId: number,
  start = 0,
): Tensor {
  const valueAt = valuesOf(name);
  const data = allocate(type, length);
  const cast = type === 'int64' ? BigInt : Number;
  for (let position = 0; position < length; position++) {
    (data as unknown[])[(start + position) % length] = cast(valueAt(encoding, position, padId));
  }
  return { type, dims: [length], data };
}
