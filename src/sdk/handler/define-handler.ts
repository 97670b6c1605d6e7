import type { Context } from './context.js';
import {
  define,
  forEachRequest,
  readInput,
  type Awaitable,
  type Definition,
  type Handle,
} from './define.js';
import { PredictionException } from './errors.js';
import { checkResults } from './results.js';
import { cheapFirst } from './set-aside.js';
import { inStage, inStreamingStage } from './stages.js';

export interface HandlerDefinition<Input, Model, Prepared, Output> extends Definition<
  Input,
  Model
> {
  /**
   * Per request. The requests of a batch are prepared concurrently. One that adds much to
   * `context.costOf(idx)` is stopped there, and later goes through all three hooks by itself.
   */
  prepare?: (input: Input, model: Model, context: Context, idx: number) => Awaitable<Prepared>;
  /**
   * The valid requests, together; never called with none. Returns one output for each, in order.
   * `indexes` holds their `idx` in the context.
   */
  inference: (
    batch: Prepared[],
    model: Model,
    context: Context,
    indexes: readonly number[],
  ) => Awaitable<readonly (Output | PredictionException)[]>;
  /** Per request. Returns the response body. */
  respond?: (output: Output, model: Model, context: Context, idx: number) => unknown;
}

type AnyDefinition = HandlerDefinition<unknown, unknown, unknown, unknown>;

const definitions = new WeakMap<object, unknown>();

/** The hooks that `defineHandler` was given for this `handle`. */
export function definitionOf(handle: object): AnyDefinition | undefined {
  return definitions.get(handle) as AnyDefinition | undefined;
}

export function setDefinitionOf(handle: object, definition: object): void {
  definitions.set(handle, definition);
}

/** Builds a `handle` in which one bad request fails alone. */
export function defineHandler<
  Input = unknown,
  Model = undefined,
  Prepared = Input,
  Output = unknown,
>(definition: HandlerDefinition<Input, Model, Prepared, Output>): Handle {
  if (typeof definition.inference !== 'function') {
    throw new TypeError('defineHandler needs an inference function');
  }

  const prepare = (
    data: readonly unknown[],
    indexes: readonly number[],
    model: Model,
    context: Context,
  ): Promise<unknown[]> =>
    inStage(context, 'preprocess', () =>
      forEachRequest(indexes, async (idx) => {
        const input = await readInput(definition, data[idx], context);
        return definition.prepare ? definition.prepare(input, model, context, idx) : input;
      }),
    );

  const finish = async (
    prepared: unknown[],
    indexes: readonly number[],
    model: Model,
    context: Context,
  ): Promise<unknown[]> => {
    const outputs = prepared as (Output | PredictionException)[];
    const valid = [...prepared.keys()].filter(
      (at) => !(prepared[at] instanceof PredictionException),
    );
    if (valid.length > 0) {
      const batch = valid.map((at) => prepared[at] as Prepared);
      const own = valid.map((at) => indexes[at] as number);
      const inferred = await inStreamingStage(context, 'inference', () =>
        definition.inference(batch, model, context, own),
      );
      checkResults(inferred, batch.length);
      valid.forEach((at, position) => (outputs[at] = inferred[position] as Output));
    }

    const { respond } = definition;
    return inStage(context, 'postprocess', () =>
      respond
        ? forEachRequest(outputs, (output, at) =>
            respond(output, model, context, indexes[at] as number),
          )
        : outputs,
    );
  };

  const handle = define(definition, (data, model, given) => {
    const context = given.withFreshCosts();
    return inStreamingStage(context, 'handle', () =>
      cheapFirst([...data.keys()], context, {
        prepare: (indexes) => prepare(data, indexes, model, context),
        finish: (prepared, indexes) => finish(prepared, indexes, model, context),
      }),
    );
  });
  definitions.set(handle, definition);
  return handle;
}
