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
import { inStage, inStreamingStage } from './stages.js';

export interface HandlerDefinition<Input, Model, Prepared, Output> extends Definition<
  Input,
  Model
> {
  /** Per request. The requests of a batch are prepared concurrently. */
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

  const predict = async (
    data: readonly unknown[],
    model: Model,
    context: Context,
  ): Promise<unknown[]> => {
    const prepared = await inStage(context, 'preprocess', () =>
      forEachRequest(data, async (row, idx) => {
        const input = await readInput(definition, row, context);
        return definition.prepare ? definition.prepare(input, model, context, idx) : input;
      }),
    );

    const outputs = prepared as (Output | PredictionException)[];
    const indexes = [...prepared.keys()].filter(
      (idx) => !(prepared[idx] instanceof PredictionException),
    );
    if (indexes.length > 0) {
      const batch = indexes.map((idx) => prepared[idx] as Prepared);
      const inferred = await inStreamingStage(context, 'inference', () =>
        definition.inference(batch, model, context, indexes),
      );
      checkResults(inferred, batch.length);
      indexes.forEach((idx, position) => (outputs[idx] = inferred[position] as Output));
    }

    const { respond } = definition;
    return inStage(context, 'postprocess', () =>
      respond
        ? forEachRequest(outputs, (output, idx) => respond(output, model, context, idx))
        : outputs,
    );
  };

  return define(definition, (data, model, context) =>
    inStreamingStage(context, 'handle', () => predict(data, model, context)),
  );
}
