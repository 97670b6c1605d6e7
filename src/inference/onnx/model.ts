import { stack, toFloat32, unstack, type Tensor } from '../../formats/tensor/tensor.js';
import { scoresName } from '../../formats/onnx-file/zip-map.js';
import { checkText } from '../../formats/tensor/to-tensor.js';
import { complaintAboutFeeds } from './feed-types.js';
import { onnxRuntime } from './runtime.js';
import { isFourBit, type TensorSpec } from './served-values.js';
import type { SettableSession } from './session-edits.js';
import type { TunedSession } from './session.js';

export type { TensorSpec };

export type Tensors = Record<string, Tensor>;

type Observed = <Result>(run: () => Promise<Result>) => Promise<Result>;

/** An open ONNX model. A run blocks the event loop, although it returns a promise. */
export class OnnxModel {
  readonly inputs: readonly TensorSpec[];
  /** Inputs that have a default value in the graph. A run may feed any of them. */
  readonly optionalInputs: readonly TensorSpec[];
  /** Sequences, maps, optional values and 4-bit tensors are left out: the runtime cannot hand them to JavaScript. */
  readonly outputs: readonly TensorSpec[];
  /** The execution provider that serves it, such as `cpu` or `cuda`. */
  readonly provider: string;
  readonly #session: TunedSession['session'];
  readonly #observed: Observed;
  readonly #openSettable: TunedSession['openSettable'];
  readonly #fourBit: string[];
  #settable: Promise<SettableSession> | undefined;
  /** What the session calls the outputs that it has under another name. */
  readonly #aliases: Map<string, string>;

  /** @internal */
  constructor({ session, provider, values, openSettable }: TunedSession, observed: Observed) {
    this.#observed = observed;
    this.#session = session;
    this.provider = provider;
    this.#openSettable = openSettable;
    this.inputs = values.inputs;
    this.optionalInputs = values.optionalInputs;
    this.outputs = values.outputs;
    this.#fourBit = session.current.outputMetadata.filter(isFourBit).map(({ name }) => name);
    this.#aliases = new Map(
      values.outputs.filter(({ keys }) => keys).map(({ name }) => [name, scoresName(name)]),
    );
  }

  /** It follows the number of the model's workers. */
  get threads(): number {
    return this.#session.threads;
  }

  /** One run. A lone tensor feeds the first input. Naming the outputs saves copying the others. */
  async run(feeds: Tensors | Tensor, outputNames?: readonly string[]): Promise<Tensors> {
    const named = this.#named(feeds);
    try {
      return await this.#run(named, outputNames);
    } catch (cause) {
      // The runtime's own messages do not say which input is at fault.
      const complaint = complaintAboutFeeds([...this.inputs, ...this.optionalInputs], named);
      throw complaint ? new TypeError(complaint, { cause }) : cause;
    }
  }

  async #run(feeds: Tensors, outputNames: readonly string[] | undefined): Promise<Tensors> {
    const { Tensor: OrtTensor } = onnxRuntime();
    const ortFeeds = mapValues(feeds, ({ type, data, dims }) => {
      if (type === 'string') (data as string[]).forEach(checkText);
      return new OrtTensor(type, data, dims);
    });
    const names = outputNames ?? this.outputs.map(({ name }) => name);
    const fatal = this.#fourBit.find((name) => names.includes(name));
    if (fatal) throw new Error(`The output "${fatal}" has 4 bits a value, and cannot be fetched`);
    const fetches = names.map((name) => this.#aliases.get(name) ?? name);

    // Until a default is overridden, the model costs what it would without any.
    const { session, defaults } = this.optionalInputs.some(({ name }) =>
      Object.hasOwn(ortFeeds, name),
    )
      ? await (this.#settable ??= this.#openSettable())
      : { session: this.#session, defaults: undefined };
    const results = await this.#observed(() =>
      session.run(defaults ? { ...defaults, ...ortFeeds } : ortFeeds, fetches),
    );
    return Object.fromEntries(
      names.map((name, index) => {
        const { type, dims, data } = results[fetches[index] as string] as Tensor;
        return [name, { type, dims, data }];
      }),
    );
  }

  /**
   * Runs items that have no batch dimension, and gives each its own outputs, also without one. Items
   * of one shape share one run, or as many as a model with a fixed batch size needs.
   */
  async runBatch(
    items: readonly (Tensors | Tensor)[],
    outputNames?: readonly string[],
  ): Promise<Tensors[]> {
    const named = items.map((item) => this.#named(item));
    const byShape = groupIndexes(
      named.map((item) =>
        Object.entries(item)
          .map(([name, { dims }]) => `${name} ${dims.join()}`)
          .sort()
          .join(' '),
      ),
    );
    const results = new Array<Tensors>(items.length);
    for (const indexes of byShape) {
      const outputs = await this.#runAlike(
        indexes.map((index) => named[index] ?? {}),
        outputNames,
      );
      indexes.forEach((index, row) => (results[index] = outputs[row] ?? {}));
    }
    return results;
  }

  async #runAlike(
    items: Tensors[],
    outputNames: readonly string[] | undefined,
  ): Promise<Tensors[]> {
    const fixed = this.inputs[0]?.dims[0];
    const size = typeof fixed === 'number' && fixed > 0 ? fixed : items.length;
    const results: Tensors[] = [];
    for (let start = 0; start < items.length; start += size) {
      const group = items.slice(start, start + size);
      const [first = {}] = group;
      const padded = Array.from({ length: size }, (_, row) => group[row] ?? first);
      const feeds = mapValues(first, (_, name) =>
        stack(padded.map((item) => required(item[name], name))),
      );
      const rows = mapValues(await this.run(feeds, outputNames), (output, name) => {
        if (output.dims[0] === size) return unstack(output);
        throw new Error(
          `The output "${name}" has shape [${output.dims.join(', ')}], not one row for each of ${size} items`,
        );
      });
      for (const row of group.keys())
        results.push(mapValues(rows, (all, name) => required(all[row], name)));
    }
    return results;
  }

  #named(feeds: Tensors | Tensor): Tensors {
    return Array.isArray(feeds.dims)
      ? { [this.inputs[0]?.name ?? '']: feeds as Tensor }
      : (feeds as Tensors);
  }
}

function mapValues<From, To>(
  record: Readonly<Record<string, From>>,
  map: (value: From, name: string) => To,
): Record<string, To> {
  return Object.fromEntries(
    Object.entries(record).map(([name, value]) => [name, map(value, name)]),
  );
}

function required(tensor: Tensor | undefined, name: string): Tensor {
  if (!tensor) throw new Error(`There is no tensor named "${name}"`);
  return tensor;
}

/** One of a run's outputs as floats. Throws if the run did not give it. */
export function floatsOf(outputs: Tensors, name: string): Float32Array {
  return toFloat32(required(outputs[name], name));
}

/** The indexes of equal keys, together. */
export function groupIndexes(keys: readonly unknown[]): number[][] {
  const groups = new Map<unknown, number[]>();
  keys.forEach((key, index) => groups.get(key)?.push(index) ?? groups.set(key, [index]));
  return [...groups.values()];
}
