import type { Rules } from '../../formats/values/expects.js';
import type { Context } from '../../sdk/handler/context.js';
import { Cost } from '../../sdk/handler/cost.js';
import type { Awaitable, Handle } from '../../sdk/handler/define.js';
import { defineHandler, type HandlerDefinition } from '../../sdk/handler/define-handler.js';
import { cannotExplain, messageOf, PredictionException } from '../../sdk/handler/errors.js';
import { handlerSettings, readParameters } from '../../sdk/handler/handler-settings.js';
import type { OnnxModel, Tensors } from '../onnx/model.js';
import { readModelJson } from '../onnx/model-json.js';
import { openModel } from '../onnx/open-model.js';
import { warmUp } from '../onnx/warm-up.js';
import { warnOfUnsupported } from '../onnx/warn-unsupported.js';
import { defineWithRoutes, type Route } from '../openai/routes.js';
import { fewAtATime } from './few-at-a-time.js';
import { loadTokenizer } from './load-tokenizer.js';
import type * as Routes from './openai-routes.js';
import { ignoresPadding } from './positions.js';
import { IN_PARTS, readTextRequest, type TextFormat } from './read-text.js';
import { checkEncoderInputs, encoderRuns } from './run-encoder.js';
import { inspectQuestionOrder } from './tokenizer-settings.js';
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
  /** An input to try at load, to warm the model up. */
  sample: unknown;
  /** The parameters that it needs, where the model's config gives none. */
  sampleParameters?: Partial<Parameters>;
}

/** The request that an input belongs to. */
export interface EncoderRequest {
  /** Its tokens are added for it. A task adds what else it can foresee, such as `answerBytes`. */
  cost: Cost;
  /** The model's, charged to that cost. */
  tokenizer: Tokenizer;
  /** Makes a value once for all of the request's inputs, such as from a parameter. */
  once<Value>(key: unknown, make: () => Value): Value;
}

/** An encoder whose tasks know their request. */
export interface RequestEncoder<Parameters, Row> extends Omit<Encoder<Parameters, Row>, 'task'> {
  task(
    input: unknown,
    parameters: Partial<Parameters>,
    request: EncoderRequest,
  ): Promise<EncoderTask<Row>>;
  /** Makes the task for one input to `/explanations`. `target` is as the client gave it, if at all. */
  explain?(input: unknown, target: unknown, request: EncoderRequest): Promise<EncoderTask<Row>>;
}

/** A request's tasks, each with a row for each encoding that has been run. */
interface Work<Row> {
  cost: Cost;
  tasks: { task: EncoderTask<Row>; rows: Row[] }[];
  missingRows: number;
}

export interface EncoderDefinition<Parameters, Row> extends TextFormat {
  /** A request's parameters. The model's config may give each a default under `handler:`. */
  parameters: Rules<Parameters>;
  /**
   * An OpenAI route to serve too. `embeddings` is for answers that are a Float32Array, with the parameter
   * `truncate_dim`. `rerank` is for a model with one label, whose answer to a pair is `scoresByLabel`'s.
   */
  openAi?: 'embeddings' | 'rerank';
  initialize(
    model: OnnxModel,
    tokenizer: Tokenizer,
    context: Context,
  ): Awaitable<Encoder<Parameters, Row> | RequestEncoder<Parameters, Row>>;
}

type Accepted<Row> = Work<Row> & { isList: boolean };

interface Loaded<Parameters, Row> {
  defaults: Partial<Parameters>;
  plan: (inputs: unknown[], parameters: Partial<Parameters>, cost: Cost) => Promise<Work<Row>>;
  run: <Own extends Work<Row>>(batch: Own[]) => Promise<(Own | PredictionException)[]>;
  encoder: RequestEncoder<Parameters, Row>;
  tokenizer: Tokenizer;
  hasOneLabel: boolean;
}

type Hooks<Parameters, Row> = HandlerDefinition<
  unknown,
  Loaded<Parameters, Row>,
  Accepted<Row>,
  Accepted<Row>
>;

/** Builds the `handle` of a transformer encoder. The inputs of a whole batch are run together, grouped by length. */
export function defineEncoder<Parameters, Row>(
  definition: EncoderDefinition<Parameters, Row>,
): Handle {
  const hooks = {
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
      const encoder: RequestEncoder<Parameters, Row> = await definition.initialize(
        model,
        tokenizer,
        context,
      );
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

      const plan = (
        inputs: unknown[],
        parameters: Partial<Parameters>,
        cost: Cost,
      ): Promise<Work<Row>> =>
        workFor(inputs, cost, tokenizer, (input, request) =>
          encoder.task(input, parameters, request),
        );
      /** A request that the deadline cuts short has a failure in its place. */
      const run = async <Own extends Work<Row>>(
        batch: Own[],
      ): Promise<(Own | PredictionException)[]> => {
        const items = batch.flatMap((work) =>
          work.tasks.flatMap(({ task, rows }) =>
            task.encodings.map((encoding, at) => ({
              encoding,
              take(outputs: Tensors) {
                rows[at] = task.reduce(outputs, encoding);
                work.missingRows--;
              },
            })),
          ),
        );
        const { cost } = batch[0] as Own;
        const runs = encoderRuns(model, items, padId, encoder.outputNames, mayPad);
        try {
          await cost.deadline.inSlices(
            runs,
            batch.every((work) => work.cost === cost),
          );
          return batch;
        } catch (thrown) {
          if (!(thrown instanceof PredictionException)) throw thrown;
          return batch.map((work) => (work.missingRows > 0 ? thrown : work));
        }
      };
      const planSample = (parameters: Partial<Parameters>): Promise<Work<Row>> =>
        plan([encoder.sample], { ...encoder.sampleParameters, ...parameters }, new Cost());
      await checkDefaults(planSample, defaults);
      await warmUp(context, async () => {
        const sample = await planSample(defaults);
        await run([sample]);
        await answersOf(sample);
      });
      const hasOneLabel = model.outputs[0]?.dims[1] === 1;
      return { defaults, plan, run, encoder, tokenizer, hasOneLabel };
    },

    async prepare(input, { defaults, plan }, context, idx) {
      const cost = context.costOf(idx);
      const { inputs, isList, parameters: given } = readTextRequest(input, cost, definition);
      const parameters = { ...defaults, ...readParameters(given, definition.parameters) };
      const work = await plan(inputs, parameters, cost);
      tellOfCut(work, context, idx);
      return { ...work, isList };
    },

    inference: (batch, { run }) => run(batch),

    async respond(work) {
      const answers = await answersOf(work);
      return work.isList ? answers : answers[0];
    },

    async explainHandle(body, { encoder, tokenizer, run }, context, idx, target) {
      const explain = encoder.explain?.bind(encoder);
      if (!explain) throw cannotExplain();
      const cost = context.costOf(idx);
      const { inputs, isList, parameters } = readTextRequest(body, cost, definition);
      const { target: own = target, ...others } = parameters;
      readParameters(others, definition.parameters);
      const work = await workFor(inputs, cost, tokenizer, (input, request) =>
        explain(input, own, request),
      );
      tellOfCut(work, context, idx);
      const [done] = await run([work]);
      if (done instanceof PredictionException) throw done;
      const answers = await answersOf(work);
      return isList ? answers : answers[0];
    },
  } satisfies Hooks<Parameters, Row>;
  const { openAi } = definition;
  if (!openAi)
    return defineHandler<unknown, Loaded<Parameters, Row>, Accepted<Row>, Accepted<Row>>(hooks);
  const routes = { [`v1/${openAi}`]: routeOf<Parameters, Row>(openAi) };
  return defineWithRoutes<Loaded<Parameters, Row>, Accepted<Row>, Accepted<Row>>(
    hooks,
    ({ hasOneLabel }) => (openAi === 'rerank' && !hasOneLabel ? {} : routes),
  );
}

function routeOf<Parameters, Row>(
  name: keyof typeof Routes,
): Route<Loaded<Parameters, Row>, Accepted<Row>, Accepted<Row>> {
  return async (input, { defaults, plan }, context, idx) => {
    const cost = context.costOf(idx);
    const call = (await import('./openai-routes.js'))[name](input, context, cost);
    cost.check('inputs', call.inputs.length, IN_PARTS);
    const work = await plan(call.inputs, { ...defaults, ...call.parameters }, cost);
    tellOfCut(work, context, idx);
    const tokens = work.tasks
      .flatMap(({ task }) => task.encodings)
      .reduce((sum, { ids }) => sum + ids.length, 0);
    return {
      prepared: { ...work, isList: true },
      respond: async (done) => call.answer(await answersOf(done), tokens),
    };
  };
}

function tellOfCut({ tasks }: Work<unknown>, context: Context, idx: number): void {
  const cut = tasks.flatMap(({ task }) => task.encodings).find(({ truncated }) => truncated);
  if (cut) context.setResponseHeader(idx, 'x-truncated-to-tokens', String(cut.ids.length));
}

async function workFor<Row>(
  inputs: unknown[],
  cost: Cost,
  tokenizer: Tokenizer,
  taskFor: (input: unknown, request: EncoderRequest) => Promise<EncoderTask<Row>>,
): Promise<Work<Row>> {
  const made = new Map<unknown, unknown>();
  const request: EncoderRequest = {
    cost,
    tokenizer: tokenizer.chargedTo(cost),
    once<Value>(key: unknown, make: () => Value) {
      if (!made.has(key)) made.set(key, make());
      return made.get(key) as Value;
    },
  };
  let missingRows = 0;
  const tasks = await fewAtATime(inputs, async (input) => {
    const task = await taskFor(input, request);
    cost.add(
      'tokens',
      task.encodings.reduce((sum, { ids }) => sum + ids.length, 0),
      IN_PARTS,
    );
    missingRows += task.encodings.length;
    return { task, rows: [] };
  });
  return { cost, tasks, missingRows };
}

async function answersOf<Row>({ cost, tasks }: Work<Row>): Promise<unknown[]> {
  const answers = [];
  for (const { task, rows } of tasks) {
    // A finished request's one answer is worth the moment that it takes.
    if (answers.length > 0) cost.checkTime();
    answers.push(await task.answer(rows.splice(0)));
  }
  return answers;
}

/** Settings under which no request could be answered are the config's fault, and not each client's. */
async function checkDefaults<Parameters>(
  planSample: (parameters: Partial<Parameters>) => Promise<unknown>,
  defaults: Partial<Parameters>,
): Promise<void> {
  if (Object.keys(defaults).length === 0) return;
  const refusalOf = (parameters: Partial<Parameters>): Promise<string | undefined> =>
    planSample(parameters).then(() => undefined, messageOf);
  const refusal = await refusalOf(defaults);
  if (refusal !== undefined && (await refusalOf({})) === undefined)
    throw new Error(`With its settings under handler:, the model refuses a short text. ${refusal}`);
}
