import type { Rules } from '../../formats/values/expects.js';
import type { Context } from '../../sdk/handler/context.js';
import type { Awaitable, Handle } from '../../sdk/handler/define.js';
import { defineHandler } from '../../sdk/handler/define-handler.js';
import { invalidInput, messageOf } from '../../sdk/handler/errors.js';
import { handlerSettings, readParameters } from '../../sdk/handler/handler-settings.js';
import type { OnnxModel, Tensors } from '../onnx/model.js';
import { readModelJson } from '../onnx/model-json.js';
import { openModel } from '../onnx/open-model.js';
import { warmUp } from '../onnx/warm-up.js';
import { warnOfUnsupported } from '../onnx/warn-unsupported.js';
import { loadTokenizer } from './load-tokenizer.js';
import { ignoresPadding } from './positions.js';
import { readTextRequest, type TextFormat } from './read-text.js';
import { checkEncoderInputs, runEncoder } from './run-encoder.js';
import { inspectQuestionOrder } from './tokenizer-settings.js';
import type { Encoding, Tokenizer } from './tokenizer.js';

/** The worker answers no one else while it runs a request's tokens. */
const MAX_TOKENS = 2 ** 18;
const TASKS_AT_ONCE = 16;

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
  /** An input to try at load, to warm the model up. */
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
      const model = await openModel(context, undefined, { warmup: false });
      checkEncoderInputs(model);
      const fixedLength = model.inputs[0]?.dims[1];
      const tokenizer = await loadTokenizer(
        context,
        typeof fixedLength === 'number' ? fixedLength : undefined,
      );
      if (model.outputs.some(({ name }) => name === 'start_logits'))
        warnOfUnsupported(context, inspectQuestionOrder);
      const encoder = await definition.initialize(model, tokenizer, context);
      const absent = encoder.outputNames.filter(
        (name) => !model.outputs.some((output) => output.name === name),
      );
      if (absent.length > 0)
        throw new Error(`This handler needs a model with the outputs ${absent.join(', ')}`);

      const { padId, padsLeft } = tokenizer.facts;
      // Of the outputs with two axes, only a span's logits have one value for each token.
      const pools = model.outputs.some(
        ({ name, dims }) =>
          encoder.outputNames.includes(name) &&
          dims.length <= 2 &&
          !/^(start|end)_logits$/.test(name),
      );
      const mayPad = ignoresPadding(readModelJson(context, 'config.json'), padsLeft, pools);

      const run = async (tasks: EncoderTask<Row>[]): Promise<Row[][]> => {
        const items = tasks.flatMap((task) =>
          task.encodings.map((encoding) => ({
            encoding,
            reduce: (outputs: Tensors) => task.reduce(outputs, encoding),
          })),
        );
        const rows = await runEncoder(model, items, padId, encoder.outputNames, mayPad);
        return tasks.map(({ encodings }) => rows.splice(0, encodings.length));
      };
      await checkDefaults(encoder, defaults);
      await warmUp(context, async () => {
        const sample = await encoder.task(encoder.sample, defaults);
        await sample.answer((await run([sample])).flat());
      });
      return { encoder, defaults, run };
    },

    async prepare(input, { encoder, defaults }, context, idx) {
      const { inputs, isList, parameters: given } = readTextRequest(input, definition);
      const parameters = { ...defaults, ...readParameters(given, definition.parameters) };
      const tasks: EncoderTask<Row>[] = [];
      // A few at a time, so that an excess shows before all of it is built.
      for (let [start, tokens] = [0, 0]; start < inputs.length; start += TASKS_AT_ONCE) {
        const some = await Promise.all(
          inputs.slice(start, start + TASKS_AT_ONCE).map((item) => encoder.task(item, parameters)),
        );
        for (const { ids } of some.flatMap(({ encodings }) => encodings)) tokens += ids.length;
        if (tokens > MAX_TOKENS)
          invalidInput(
            `its inputs come to more than ${MAX_TOKENS} tokens; send them in several requests`,
          );
        tasks.push(...some);
      }
      const cut = tasks.flatMap(({ encodings }) => encodings).find(({ truncated }) => truncated);
      if (cut) context.setResponseHeader(idx, 'x-truncated-to-tokens', String(cut.ids.length));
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

/** Settings under which no request could be answered are the config's fault, and not each client's. */
async function checkDefaults<Parameters, Row>(
  encoder: Encoder<Parameters, Row>,
  defaults: Partial<Parameters>,
): Promise<void> {
  if (Object.keys(defaults).length === 0) return;
  const refusalOf = (parameters: Partial<Parameters>): Promise<string | undefined> =>
    encoder.task(encoder.sample, parameters).then(() => undefined, messageOf);
  const refusal = await refusalOf(defaults);
  if (refusal !== undefined && (await refusalOf({})) === undefined)
    throw new Error(`With its settings under handler:, the model refuses a short text. ${refusal}`);
}
