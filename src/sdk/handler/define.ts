// What defineHandler and defineStream have in common.

import type { StandardSchemaV1 } from '@standard-schema/spec';
import type { Context } from './context.js';
import { asRequestFailure, cannotExplain, PredictionException } from './errors.js';
import { inputOf, targetOf, validate } from './input.js';
import { kindOfBatch } from './request-kind.js';
import { defaultDescription } from './stages.js';

export type Awaitable<Value> = Value | Promise<Value>;

/** One request's parameters by name. */
export type RequestData = Record<string, unknown>;

/** TorchServe's function shape: called once with `null` at load, then once per batch. */
export type Handle = (
  data: readonly unknown[] | null,
  context: Context,
) => Promise<unknown[] | null>;

export interface Definition<Input, Model> {
  /** Any Standard Schema, such as Zod's. A request that does not fit gets a 400. */
  input?: StandardSchemaV1<unknown, Input>;
  /** Runs once, at load. Its result is the `model` of every other hook. */
  initialize?: (context: Context) => Awaitable<Model>;
  /** The answer to `GET /models/<name>?customized=true`. By default, the ONNX signature. */
  describeHandle?: (model: Model, context: Context) => unknown;
  /**
   * Answers one request to `/explanations`. Without it, such requests get a 501. `target` is the
   * form's, the instance's or the JSON body's field of that name, as it was sent.
   */
  explainHandle?: (
    input: Input,
    model: Model,
    context: Context,
    idx: number,
    target?: unknown,
  ) => unknown;
}

const defined = new WeakSet<object>();

export function define<Input, Model>(
  definition: Definition<Input, Model>,
  predict: (data: readonly unknown[], model: Model, context: Context) => Awaitable<unknown[]>,
): Handle {
  const models = new WeakMap<Context, Promise<Model>>();
  const initialize = async (context: Context): Promise<Model> =>
    (await definition.initialize?.(context)) as Model;

  const handle: Handle = async (data, context) => {
    const { root } = context;
    if (!models.has(root)) models.set(root, initialize(root));
    const model = (await models.get(root)) as Model;
    if (data === null) return null;

    switch (kindOfBatch(context)) {
      case 'describe':
        return [await (definition.describeHandle?.(model, context) ?? defaultDescription(context))];
      case 'explain':
        return forEachRequest(data, async (row, idx) => {
          if (!definition.explainHandle) throw cannotExplain();
          return definition.explainHandle(
            await readInput(definition, row, context),
            model,
            context,
            idx,
            targetOf(row, context),
          );
        });
      case 'predict':
        return predict(data, model, context);
    }
  };
  defined.add(handle);
  return handle;
}

/** The hooks of such a handler pass a request's data to each other, and need keep none of it between calls. */
export function isDefined(handle: object): boolean {
  return defined.has(handle);
}

export function readInput<Input>(
  { input: schema }: Pick<Definition<Input, never>, 'input'>,
  row: unknown,
  context: Context,
): Awaitable<Input> {
  const input = inputOf(row, context);
  return (schema ? validate(schema, input) : input) as Awaitable<Input>;
}

/**
 * Runs a per-request hook for all requests at once. A failure takes the place of that request's
 * value, and passes through later hooks untouched.
 */
export function forEachRequest<Value, Result>(
  values: readonly (Value | PredictionException)[],
  hook: (value: Value, idx: number) => Awaitable<Result>,
): Promise<(Result | PredictionException)[]> {
  return Promise.all(
    values.map(async (value, idx) => {
      if (value instanceof PredictionException) return value;
      try {
        return await hook(value, idx);
      } catch (thrown) {
        return asRequestFailure(thrown);
      }
    }),
  );
}
