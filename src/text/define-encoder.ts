import type { Context } from '../handler/context.js';
import type { Awaitable, Handle } from '../handler/define.js';
import { defineHandler } from '../handler/define-handler.js';
import { handlerSettings, readParameters, type Rules } from '../handler/handler-settings.js';
import type { OnnxModel, Tensors } from '../onnx/model.js';
import { openModel } from '../onnx/open-model.js';
import { loadTokenizer } from './load-tokenizer.js';
import { readTextRequest, type TextFormat } from './read-text.js';
import { runEncoder } from './run-encoder.js';
import type { Encoding, Tokenizer } from './tokenizer.js';

/** The work for one input. */
export interface EncoderTask<Row> {
  encodings: Encoding[];
  /** Keeps what is needed of one encoding's outputs, which may include padding and are soon freed. */
  reduce(outputs: Tensors, encoding: Encoding): Row;
  answer(rows: Row[]): unknown;
}

export interface Encoder<Parameters, Row> {
  outputNames: readonly string[];
  /** Makes the task for one input, or throws a PredictionException. */
  task(input: unknown, parameters: Partial<Parameters>): Promise<EncoderTask<Row>>;
  /** An input to try at load, which warms the model up, and fails one of another kind. */
  sample: unknown;
}

export interface EncoderDefinition<Parameters, Row> extends TextFormat {
  /** A request's parameters. The model's config may give each a default under `handler:`. */
  parameters: Rules<Parameters>;
  initialize(
    model: OnnxModel,
    tokenizer: Tokenizer,
    context: Context,
  ): Awaitable<Encoder<Parameters, Row>>;
}

/** Builds the `handle` of a transformer encoder. The inputs of a whole batch are run together, grouped by length. */
export function defineEncoder<Parameters, Row>(
  definition: EncoderDefinition<Parameters, Row>,
): Handle {
  return defineHandler({
    async initialize(context) {
      const defaults = handlerSettings(context, definition.parameters);
      const tokenizer = await loadTokenizer(context);
      const model = await openModel(context, undefined, { warmup: false });
      const encoder = await definition.initialize(model, tokenizer, context);
      const absent = encoder.outputNames.filter(
        (name) => !model.outputs.some((output) => output.name === name),
      );
      if (absent.length > 0)
        throw new Error(`This handler needs a model with the outputs ${absent.join(', ')}`);

      const run = async (tasks: EncoderTask<Row>[]): Promise<Row[][]> => {
        const items = tasks.flatMap((task) =>
          task.encodings.map((encoding) => ({
            encoding,
            reduce: (outputs: Tensors) => task.reduce(outputs, encoding),
          })),
        );
        const rows = await runEncoder(model, items, tokenizer.facts.padId, encoder.outputNames);
        return tasks.map(({ encodings }) => rows.splice(0, encodings.length));
      };
      const sample = await encoder.task(encoder.sample, defaults);
      await sample.answer((await run([sample])).flat());
      return { encoder, defaults, run, maxLength: tokenizer.facts.maxLength };
    },

    async prepare(input, { encoder, defaults, maxLength }, context, idx) {
      const { inputs, isList, parameters: given } = readTextRequest(input, definition);
      const parameters = { ...defaults, ...readParameters(given, definition.parameters) };
      const tasks = await Promise.all(inputs.map((item) => encoder.task(item, parameters)));
      if (tasks.some(({ encodings }) => encodings.some(({ truncated }) => truncated))) {
        context.setResponseHeader(idx, 'x-truncated-to-tokens', String(maxLength));
      }
      return { tasks, isList };
    },

    async inference(batch, { run }) {
      const rows = await run(batch.flatMap(({ tasks }) => tasks));
      return batch.map((request) => ({ ...request, rows: rows.splice(0, request.tasks.length) }));
    },

    async respond({ tasks, isList, rows }) {
      const answers = await Promise.all(tasks.map((task, index) => task.answer(rows[index] ?? [])));
      return isList ? answers : answers[0];
    },
  });
}
