// A decoder with a key-value cache, as Optimum exports it.

import { allocate, sizeOf, toFloat32, type Tensor } from '../../formats/tensor/tensor.js';
import { toTensor } from '../../formats/tensor/to-tensor.js';
import type { OnnxModel, Tensors, TensorSpec } from '../onnx/model.js';
import type { Sequence } from './sequence.js';

const CACHE_PREFIX = 'past_key_values';
const STEP_INPUTS = ['input_ids', 'attention_mask', 'position_ids', 'use_cache_branch'];
const ENCODER_INPUTS = ['encoder_hidden_states', 'encoder_attention_mask'];

/** Sequences that take their steps in one run. Shorter ones are padded on the left of the cache. */
export interface Cohort {
  members: Sequence[];
  /** Each `[members, heads, positions, width]`, by its input's name. Empty before the first step. */
  cache: Tensors;
  /** An encoder's outputs, which stay the same at every step. */
  fixed: Tensors;
}

export class Decoder {
  /** Whether it can be told where each row's padding ends, so that rows of any lengths can share a run. */
  readonly canPad: boolean;
  /** Whether it can be told which of the encoder's outputs are padding. */
  readonly masksEncoder: boolean;
  /** How many tokens it scores, if its graph says. */
  readonly vocabulary: number | undefined;
  private readonly cacheInputs: TensorSpec[];

  constructor(
    private readonly model: OnnxModel,
    hasEncoder: boolean,
  ) {
    this.cacheInputs = model.inputs.filter(({ name }) => name.startsWith(CACHE_PREFIX));
    const takes = (input: string): boolean => model.inputs.some(({ name }) => name === input);
    this.canPad = takes('attention_mask') && takes('position_ids');
    this.masksEncoder = takes('encoder_attention_mask');
    const scored = model.outputs.find(({ name }) => name === 'logits')?.dims.at(-1);
    this.vocabulary = typeof scored === 'number' ? scored : undefined;
    const isUsual = ({ dims }: TensorSpec): boolean =>
      dims.length === 4 && typeof dims[1] === 'number' && typeof dims[3] === 'number';
    if (this.cacheInputs.length === 0 || !this.cacheInputs.every(isUsual)) {
      throw new Error(
        `A generator needs ${CACHE_PREFIX} inputs of [batch, heads, positions, width]. Export the model with "torchserve-node export".`,
      );
    }
    const known = [...STEP_INPUTS, ...(hasEncoder ? ENCODER_INPUTS : [])];
    const other = model.inputs.find(
      ({ name }) => !name.startsWith(CACHE_PREFIX) && !known.includes(name),
    );
    if (other)
      throw new Error(`The model has an input "${other.name}", which a generator cannot fill`);
  }

  /** Gives each member one more token. In a cohort's first step, the members' starts have one length. */
  async step(cohort: Cohort): Promise<void> {
    const { members, cache, fixed } = cohort;
    const isFirst = Object.keys(cache).length === 0;
    const ids = members.map(({ start, generated }) => (isFirst ? start : generated.slice(-1)));
    const behind = members.map(({ cached }) => (isFirst ? 0 : cached));
    const width = Math.max(...behind);
    const count = ids[0]?.length ?? 0;
    const range = (length: number, at: (index: number) => number): number[] =>
      Array.from({ length }, (_, index) => at(index));
    const values: Record<string, unknown> = {
      input_ids: ids,
      attention_mask: behind.map((own) =>
        range(width + count, (index) => (index < width - own ? 0 : 1)),
      ),
      position_ids: behind.map((own) => range(count, (index) => own + index)),
      use_cache_branch: [!isFirst],
    };

    const feedFor = ({ name, type, dims }: TensorSpec): Tensor => {
      if (name in values) return toTensor(values[name], type);
      const noPositions = [members.length, Number(dims[1]), 0, Number(dims[3])];
      return fixed[name] ?? cache[name] ?? { type, dims: noPositions, data: allocate(type, 0) };
    };
    // What attends to the encoder is computed in the first step only.
    const renewed = this.cacheInputs
      .map(({ name }) => name)
      .filter((name) => isFirst || !name.includes('.encoder.'));
    const present = (name: string): string => name.replace(CACHE_PREFIX, 'present');
    const feeds = Object.fromEntries(
      this.model.inputs.map((input) => [input.name, feedFor(input)]),
    );
    const outputs = await this.model.run(feeds, ['logits', ...renewed.map(present)]);

    for (const name of renewed)
      (name.includes('.encoder.') ? fixed : cache)[name] = outputs[present(name)] as Tensor;
    const logits = toFloat32(outputs.logits as Tensor);
    const [rowSize, vocabulary] = [
      logits.length / members.length,
      outputs.logits?.dims.at(-1) ?? 0,
    ];
    members.forEach((member, row) =>
      member.advance(logits.subarray((row + 1) * rowSize - vocabulary, (row + 1) * rowSize)),
    );
  }
}

/** One cohort of the unfinished members of these, with no more padding than they need. */
export function regroup(cohorts: readonly Cohort[]): Cohort | undefined {
  const kept = cohorts.flatMap((cohort) =>
    cohort.members.flatMap((member, row) => (member.done ? [] : [{ cohort, member, row }])),
  );
  const [first] = kept;
  if (!first) return undefined;
  if (
    kept.length === first.cohort.members.length &&
    kept.every(({ cohort }) => cohort === first.cohort)
  )
    return first.cohort;

  const positions = Math.max(...kept.map(({ member }) => member.cached));
  const gather = (part: 'cache' | 'fixed'): Tensors =>
    Object.fromEntries(
      Object.keys(first.cohort[part]).map((name) => {
        const rows = kept.map(({ cohort, row }) => ({ tensor: cohort[part][name] as Tensor, row }));
        return [name, gatherRows(rows, part === 'cache' ? positions : undefined)];
      }),
    );
  return {
    members: kept.map(({ member }) => member),
    cache: gather('cache'),
    fixed: gather('fixed'),
  };
}

/** With `positions`, the third dimension is cut or padded on the left to that size. */
function gatherRows(
  rows: { tensor: Tensor; row: number }[],
  positions: number | undefined,
): Tensor {
  const { type, dims: own } = rows[0]?.tensor as Tensor;
  const dims = own.map((dim, axis) =>
    axis === 0 ? rows.length : axis === 2 ? (positions ?? dim) : dim,
  );
  const data = allocate(type, sizeOf(dims)) as Uint8Array;
  const blocks = dims[1] ?? 1;
  const target = sizeOf(dims.slice(2));
  rows.forEach(({ tensor, row }, index) => {
    const source = sizeOf(tensor.dims.slice(2));
    const size = Math.min(source, target);
    for (let block = 1; block <= blocks; block++) {
      const end = (row * blocks + block) * source;
      data.set(
        (tensor.data as Uint8Array).subarray(end - size, end),
        (index * blocks + block) * target - size,
      );
    }
  });
  return { type, dims, data };
}
