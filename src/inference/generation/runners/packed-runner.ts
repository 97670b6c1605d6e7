// Runs the graph that `export` writes: docs/reference/generator-graph.md. It reads a shelf where it
// lies, and gives only the new tokens' keys and values.

import type { GeneratorFacts } from '../../../formats/onnx-file/generator-facts.js';
import { sizeOf, type Tensor } from '../../../formats/tensor/tensor.js';
import { freeOutputs } from '../../onnx/free-outputs.js';
import { floatsOf, groupIndexes, type OnnxModel, type Tensors } from '../../onnx/model.js';
import type { Shelf } from '../cache/seat.js';
import { lengthOf, type Head, type TokenStore } from '../cache/token-store.js';
import type { Scores } from '../strategies/strategy.js';
import type { Feed, Runner, Source } from './runner.js';
import { reshelve } from './shelving.js';

/** Enough for the matrix products to run at full speed, and few enough for a stream to flow on. */
const CHUNK = 128;
/** The encoder scores all of a run's tokens against each other, so only short texts share one. */
const ENCODED_TOGETHER = 256;
/** Fetching a weight from memory takes about as long as this many of attention's pairs of multiply-adds. */
const WEIGHT_COST = 3;

interface Plane {
  name: string;
  /** Of one token. */
  dims: number[];
}

export function packedRunner(
  decoder: OnnxModel,
  encoder: OnnxModel | undefined,
  { weights, attention }: NonNullable<GeneratorFacts['packed']>,
): Runner {
  const [own, source] = [planesOf(decoder, 'cache'), planesOf(decoder, 'source')];
  const bytesOf = ({ dims }: Plane): number => sizeOf(dims) * Float32Array.BYTES_PER_ELEMENT;
  const scored = decoder.outputs.find(({ name }) => name === 'logits')?.dims.at(-1);
  let last: Tensors = {};
  const run = async (inputs: Tensors): Promise<Tensors> => {
    freeOutputs(last);
    // A failed run leaves nothing to free.
    last = {};
    return (last = await decoder.run(inputs));
  };
  return {
    layout: { own: own.map(bytesOf), source: source.map(bytesOf), copies: 1 },
    vocabulary: typeof scored === 'number' ? scored : undefined,
    chunk: CHUNK,
    speculates: true,
    encoder: encoder && { plan: shortOnesTogether, run: (sources) => encode(encoder, sources) },
    decoder: {
      plan(feeds, cache) {
        reshelve(feeds, cache, (WEIGHT_COST * weights) / attention);
        return groupIndexes(feeds.map(({ seat }) => seat.shelf)).map((indexes) =>
          indexes.map((index) => feeds[index] as (typeof feeds)[number]),
        );
      },
      run: (feeds) => decode(run, own, source, feeds),
    },
  };
}

function planesOf({ inputs }: OnnxModel, prefix: string): Plane[] {
  const count = inputs.filter(({ name }) => name.startsWith(`${prefix}.`)).length;
  return Array.from({ length: count }, (_, plane) => {
    const name = `${prefix}.${plane >> 1}.${plane % 2 === 0 ? 'key' : 'value'}`;
    const dims = inputs.find((input) => input.name === name)?.dims.slice(1);
    if (!dims?.every((dim) => typeof dim === 'number'))
      throw new Error(`The model is marked as a packed generator, but lacks the input "${name}"`);
    return { name, dims };
  });
}

function shortOnesTogether<Item extends Source>(sources: readonly Item[]): Item[][] {
  const runs: Item[][] = [];
  let tokens = Infinity;
  for (const source of sources) {
    const { length } = source.prompt.ids;
    if (source.prompt.features || tokens + length > ENCODED_TOGETHER) tokens = (runs.push([]), 0);
    runs.at(-1)?.push(source);
    tokens += length;
  }
  return runs;
}

async function encode(encoder: OnnxModel, sources: readonly Source[]): Promise<void> {
  const texts = sources.map(({ prompt }) => prompt.ids);
  const outputs = await encoder.run(
    sources[0]?.prompt.features?.() ?? {
      input_ids: int64s(texts.flat()),
      position_ids: int64s(texts.flatMap((ids) => [...ids.keys()])),
      text_ids: int64s(texts.flatMap((ids, text) => ids.map(() => text))),
    },
  );
  const planes = checkedPlanes(outputs.source as Tensor);
  let first = 0;
  for (const { seat, prompt } of sources) {
    const store = seat.shelf.source;
    const rows = planes.map((bytes, plane) => bytes.subarray(first * store.planes.widthOf(plane)));
    [seat.source] = store.append([{ head: undefined, ids: prompt.ids }], rows);
    first += prompt.ids.length;
  }
  freeOutputs(outputs);
}

/** One row's part of a run. */
interface Text {
  head: Head;
  ids: readonly number[];
  feed: Feed;
  /** The place of its first id among the run's. */
  first: number;
}

async function decode(
  run: (inputs: Tensors) => Promise<Tensors>,
  own: readonly Plane[],
  source: readonly Plane[],
  feeds: readonly Feed[],
): Promise<Scores[][]> {
  const shelf = feeds[0]?.seat.shelf as Shelf;
  let count = 0;
  const texts = feeds.flatMap((feed) =>
    feed.ids.map((ids, row): Text => {
      count += ids.length;
      return { head: feed.seat.rows[row], ids, feed, first: count - ids.length };
    }),
  );
  const inputs = { ...inPlace(shelf.own, own), ...inPlace(shelf.source, source) };
  inputs.input_ids = int64s(texts.flatMap(({ ids }) => ids));
  inputs.position_ids = int64s(
    texts.flatMap(({ head, ids }) => ids.map((_, at) => lengthOf(head) + at)),
  );
  inputs.wanted = int64s(
    texts.flatMap(({ ids, feed: { wanted }, first }) =>
      Array.from({ length: wanted }, (_, at) => first + ids.length - wanted + at),
    ),
  );
  inputs.distances = distancesOf(texts, count, Math.max(shelf.own.size, 1));
  if (source.length > 0) inputs.source_mask = sourceMaskOf(texts, count, shelf.source.size);
  const outputs = await run(inputs);

  const heads = shelf.own.append(texts, checkedPlanes(outputs.new_cache as Tensor));
  const scores = scoresOf(outputs);
  return feeds.map(({ seat, ids, wanted }) => {
    seat.setRows(heads.splice(0, ids.length));
    return scores.splice(0, ids.length * wanted);
  });
}

function scoresOf(outputs: Tensors): Scores[] {
  const [logits, totals] = [floatsOf(outputs, 'logits'), floatsOf(outputs, 'log_totals')];
  const maxima = outputs.block_maxima && floatsOf(outputs, 'block_maxima');
  const rowOf = (all: Float32Array, row: number): Float32Array =>
    all.subarray((row * all.length) / totals.length, ((row + 1) * all.length) / totals.length);
  return Array.from(totals, (logTotal, row) => ({
    logits: rowOf(logits, row),
    logTotal,
    // A maximum may pass over a NaN.
    ceilings: maxima && Number.isFinite(logTotal) ? rowOf(maxima, row) : undefined,
  }));
}

/** The runtime cannot multiply by no rows, so an empty store is a row of zeros, which no token sees. */
function inPlace(store: TokenStore, planes: readonly Plane[]): Tensors {
  store.closeGaps();
  const { size } = store;
  const tensors: Tensors = {};
  let zeros: Float32Array | undefined;
  planes.forEach(({ name, dims }, plane) => {
    const data =
      size > 0
        ? new Float32Array(store.planes.bufferOf(plane), 0, size * sizeOf(dims))
        : (zeros ??= new Float32Array(sizeOf(dims)));
    tensors[name] = { type: 'float32', dims: [size || 1, ...dims], data };
  });
  return tensors;
}

/** How far each token lies behind each new one, or -1 where it is not of the same text. */
function distancesOf(texts: readonly Text[], count: number, cached: number): Tensor {
  const width = cached + count;
  const data = new Int32Array(count * width).fill(-1);
  for (const { head, ids, first } of texts) {
    for (let at = 0; at < ids.length; at++) {
      const row = (first + at) * width;
      let distance = 0;
      while (distance <= at) data[row + cached + first + at - distance] = distance++;
      for (let token = head; token; token = token.parent) data[row + token.slot] = distance++;
    }
  }
  return { type: 'int32', dims: [count, width], data };
}

function sourceMaskOf(texts: readonly Text[], count: number, width: number): Tensor {
  const data = new Float32Array(count * width).fill(-Infinity);
  for (const { feed, ids, first } of texts) {
    for (let row = first; row < first + ids.length; row++)
      for (let token = feed.seat.source; token; token = token.parent)
        data[row * width + token.slot] = 0;
  }
  return { type: 'float32', dims: [count, width], data };
}

/**
 * Splits `[planes, tokens, width]`. A mask does not hide a NaN, so one would spoil every text on its
 * shelf. Wherever it arose, it has reached the last layer.
 */
function checkedPlanes({ dims: [count = 0], data }: Tensor): Uint8Array[] {
  const values = data as Float32Array;
  const size = values.length / count;
  for (let at = values.length - 2 * size; at < values.length; at++)
    if (!Number.isFinite(values[at])) throw new Error("The model's values are not finite");
  return Array.from(
    { length: count },
    (_, plane) => new Uint8Array(values.buffer, values.byteOffset + plane * size * 4, size * 4),
  );
}

function int64s(values: readonly number[]): Tensor {
  return { type: 'int64', dims: [values.length], data: BigInt64Array.from(values, BigInt) };
}
