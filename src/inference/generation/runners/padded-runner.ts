// Runs the graphs that Optimum and onnxruntime-genai write. They take each row's whole cache, padded
// to one length, and give it back with the new tokens in it.

import {
  allocate,
  stack,
  toFloat32,
  unstack,
  type Tensor,
} from '../../../formats/tensor/tensor.js';
import { toTensor } from '../../../formats/tensor/to-tensor.js';
import type { OnnxModel, Tensors, TensorSpec } from '../../onnx/model.js';
import { checkEncoderInputs, feedsFor } from '../../text/run-encoder.js';
import type { CacheLayout } from '../cache/cache.js';
import type { Seat } from '../cache/seat.js';
import { lengthOf, type Head } from '../cache/token-store.js';
import type { Scores } from '../strategies/strategy.js';
import { extract, gather, rowBytes } from './padded-cache.js';
import type { Feed, Runner, Source } from './runner.js';
import { withLittlePadding } from './padding.js';

const CACHE_PREFIX = 'past_key_values';
const STEP_INPUTS = ['input_ids', 'attention_mask', 'position_ids', 'use_cache_branch'];
const ENCODER_INPUTS = ['encoder_hidden_states', 'encoder_attention_mask'];
/** Each chunk copies the cache, so these are longer than the packed graph's. */
const CHUNK = 256;
/** In the store, as the run's input, and as its output in the runtime and in JavaScript. */
const COPIES = 4;

interface Row {
  seat: Seat;
  head: Head;
  ids: readonly number[];
}

/** A run's cache, which the next step takes as it is if it has the same rows. */
interface Past {
  heads: Head[];
  tensors: Tensors;
}

export class PaddedRunner implements Runner {
  readonly layout: CacheLayout;
  readonly vocabulary: number | undefined;
  readonly chunk: number | undefined;
  readonly speculates = false;
  readonly encoder: Runner['encoder'];
  readonly decoder: Runner['decoder'] = {
    plan: (feeds) => this.plan(feeds),
    run: (feeds) => this.decode(feeds),
  };

  private readonly own: TensorSpec[];
  private readonly source: TensorSpec[];
  /** The encoder's output, `[positions, width]`. */
  private readonly states = new WeakMap<Seat, Tensor>();
  /** By the first row's head: those of this step's runs, and those of the step before. */
  private pasts = new WeakMap<object, Past>();
  private earlier = new WeakMap<object, Past>();

  /** @param padsRight GroupQueryAttention counts a row's tokens, and takes them for the first. */
  constructor(
    private readonly model: OnnxModel,
    encoder: OnnxModel | undefined,
    padId: number,
    private readonly padsRight: boolean,
  ) {
    const cached = model.inputs.filter(({ name }) => name.startsWith(CACHE_PREFIX));
    checkInputs(model, cached, encoder);
    this.own = cached.filter(({ name }) => !name.includes('.encoder.'));
    this.source = cached.filter(({ name }) => name.includes('.encoder.'));
    this.layout = {
      own: this.own.map(rowBytes),
      source: this.source.map(rowBytes),
      copies: COPIES,
    };
    const scored = model.outputs.find(({ name }) => name === 'logits')?.dims.at(-1);
    this.vocabulary = typeof scored === 'number' ? scored : undefined;
    // The cached branch of a merged graph was traced for one token.
    this.chunk = this.takes('use_cache_branch') || encoder ? undefined : CHUNK;

    // Padding that the encoder cannot be told of would be read as text.
    const masks = encoder?.inputs.some(({ name }) => name === 'attention_mask');
    this.encoder = encoder && {
      plan: (sources) =>
        withLittlePadding(sources, ({ prompt: { ids } }) => ({
          key: masks ? 0 : ids.length,
          length: ids.length,
        })),
      run: (sources) => this.encode(encoder, sources, padId),
    };
  }

  private takes(input: string): boolean {
    return this.model.inputs.some(({ name }) => name === input);
  }

  private async encode(model: OnnxModel, sources: readonly Source[], padId: number): Promise<void> {
    const length = Math.max(...sources.map(({ prompt }) => prompt.ids.length));
    const rows = sources.map(({ prompt }) => feedsFor(model, prompt, length, padId));
    const feeds = Object.fromEntries(
      model.inputs.map(({ name }) => [name, stack(rows.map((row) => row[name] as Tensor))]),
    );
    const states = unstack(Object.values(await model.run(feeds))[0] as Tensor);
    sources.forEach(({ seat, prompt }, row) =>
      this.states.set(seat, withLength(states[row] as Tensor, prompt.ids.length)),
    );
  }

  private plan<Item extends Feed>(feeds: readonly Item[]): Item[][] {
    [this.earlier, this.pasts] = [this.pasts, new WeakMap()];
    const knowsPositions = this.padsRight || this.takes('position_ids');
    const padsOwn = !this.encoder && this.takes('attention_mask') && knowsPositions;
    const padsSource = this.takes('encoder_attention_mask');
    return withLittlePadding(feeds, ({ seat, ids }) => {
      const source = this.sourceLength(seat);
      // A prompt is read by itself: padding it would multiply its logits, which are as wide as the vocabulary.
      const isPrompt = ids[0]?.length !== 1 || (seat.length === 0 && source === 0);
      const own = padsOwn && seat.length > 0 ? '' : seat.length;
      return {
        key: isPrompt ? seat : `${own} ${padsSource ? '' : source}`,
        length: seat.length + source,
      };
    });
  }

  private sourceLength(seat: Seat): number {
    return this.states.get(seat)?.dims[0] ?? 0;
  }

  private async decode(feeds: readonly Feed[]): Promise<Scores[][]> {
    const rows = feeds.flatMap(({ seat, ids }) =>
      ids.map((own, row): Row => ({ seat, head: seat.rows[row], ids: own })),
    );
    const width = Math.max(...rows.map(({ head }) => lengthOf(head)));
    const offsetOf = ({ head }: Row): number => (this.padsRight ? 0 : width - lengthOf(head));
    const past = this.pastOf(rows, width, offsetOf);
    // What attends to the encoder is computed in the first step only.
    const renewed = width === 0 ? [...this.own, ...this.source] : this.own;
    const outputs = await this.model.run({ ...past, ...this.stepInputs(rows, width, offsetOf) }, [
      'logits',
      ...renewed.map(presentOf),
    ]);
    const presents = (specs: TensorSpec[]): Tensor[] =>
      specs.map((spec) => outputs[presentOf(spec)] as Tensor);

    const heads = rows.map((row, index) => {
      const { seat, head, ids } = row;
      if (width === 0 && this.source.length > 0) {
        const text = { head: undefined, ids: new Array<number>(this.sourceLength(seat)).fill(0) };
        const values = extract(presents(this.source), index, 0, text.ids.length);
        [seat.source] = seat.shelf.source.append([text], values);
      }
      const values = extract(presents(this.own), index, offsetOf(row) + lengthOf(head), ids.length);
      return seat.shelf.own.append([row], values)[0];
    });
    for (const spec of renewed) past[spec.name] = outputs[presentOf(spec)] as Tensor;
    this.pasts.set(heads[0] as object, { heads: [...heads], tensors: past });

    const logits = toFloat32(outputs.logits as Tensor);
    const [size, vocabulary] = [logits.length / rows.length, outputs.logits?.dims.at(-1) ?? 0];
    let end = 0;
    return feeds.map(({ seat, ids, wanted }) => {
      seat.setRows(heads.splice(0, ids.length));
      const scores = ids.map(() => ({ logits: logits.subarray((end += size) - vocabulary, end) }));
      return wanted > 0 ? scores : [];
    });
  }

  private pastOf(rows: Row[], width: number, offsetOf: (row: Row) => number): Tensors {
    const first = rows[0]?.head;
    const known = first && this.earlier.get(first);
    if (
      known?.heads.length === rows.length &&
      rows.every(({ head }, at) => head === known.heads[at])
    )
      return { ...known.tensors };

    const sourceWidth = Math.max(...rows.map(({ seat }) => this.sourceLength(seat)));
    const own = rows.map((row) => ({ ...row, store: row.seat.shelf.own, offset: offsetOf(row) }));
    const source = rows.map(({ seat }) => ({
      store: seat.shelf.source,
      head: seat.source,
      offset: 0,
    }));
    const tensors = {
      ...gather(this.own, own, width),
      ...gather(this.source, source, width === 0 ? 0 : sourceWidth),
    };
    if (this.takes('encoder_hidden_states')) {
      tensors.encoder_hidden_states = stack(
        rows.map(({ seat }) => withLength(this.states.get(seat) as Tensor, sourceWidth)),
      );
    }
    return tensors;
  }

  private stepInputs(rows: Row[], width: number, offsetOf: (row: Row) => number): Tensors {
    const count = rows[0]?.ids.length ?? 0;
    const sourceWidth = Math.max(...rows.map(({ seat }) => this.sourceLength(seat)));
    const ones = (length: number, first: number, size: number): number[] =>
      new Array<number>(length).fill(0).fill(1, first, first + size);
    const values: Record<string, () => unknown> = {
      input_ids: () => rows.map(({ ids }) => ids),
      attention_mask: () =>
        rows.map((row) => ones(width + count, offsetOf(row), lengthOf(row.head) + count)),
      position_ids: () => rows.map(({ head, ids }) => ids.map((_, at) => lengthOf(head) + at)),
      use_cache_branch: () => [width > 0],
      encoder_attention_mask: () =>
        rows.map(({ seat }) => ones(sourceWidth, 0, this.sourceLength(seat))),
    };
    return Object.fromEntries(
      this.model.inputs.flatMap(({ name, type }) => {
        const make = values[name];
        return make ? [[name, toTensor(make(), type)]] : [];
      }),
    );
  }
}

const presentOf = ({ name }: TensorSpec): string => name.replace(CACHE_PREFIX, 'present');

/** Cuts `[positions, width]`, or pads it with zeros. */
function withLength({ type, dims: [, width = 0], data }: Tensor, length: number): Tensor {
  const resized = allocate(type, length * width);
  (resized as Uint8Array).set((data as Uint8Array).subarray(0, resized.length));
  return { type, dims: [length, width], data: resized };
}

function checkInputs(model: OnnxModel, cached: TensorSpec[], encoder: OnnxModel | undefined): void {
  const isUsual = ({ dims }: TensorSpec): boolean =>
    dims.length === 4 && typeof dims[1] === 'number' && typeof dims[3] === 'number';
  if (cached.length === 0 || !cached.every(isUsual)) {
    throw new Error(
      `A generator needs ${CACHE_PREFIX} inputs of [batch, heads, positions, width]. Export the model with "torchserve-node export".`,
    );
  }
  const known = [...STEP_INPUTS, ...(encoder ? ENCODER_INPUTS : [])];
  const other = model.inputs.find(
    (input) => !cached.includes(input) && !known.includes(input.name),
  );
  if (other)
    throw new Error(`The model has an input "${other.name}", which a generator cannot fill`);
  if (encoder) checkEncoderInputs(encoder);
}
