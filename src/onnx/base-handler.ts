import type { Manifest } from '../archive/manifest.js';
import type { ModelConfig } from '../archive/model-config.js';
import { parseJsonBytes } from '../bodies/media.js';
import { isRecord } from '../bodies/record.js';
import { isTensor, stack, unstack, type Tensor } from '../bodies/tensor.js';
import { toTensor } from '../bodies/to-tensor.js';
import type { Context } from '../handler/context.js';
import type { RequestData } from '../handler/define.js';
import { cannotExplain, messageOf, PredictionException } from '../handler/errors.js';
import { inputOf } from '../handler/input.js';
import {
  defaultDescription,
  kindOfBatch,
  millisecondsSince,
  timeStage,
} from '../handler/stages.js';
import { isStream, type Stream } from '../handler/stream-result.js';
import { loadLabelMapping } from './labels.js';
import type { OnnxModel, Tensors } from './model.js';
import { modelPath, openModel } from './open-model.js';

/**
 * TorchServe's base class, on ONNX Runtime. Override any of the batch-level steps; each may be
 * async, and `inference` or `postprocess` may be a generator that yields one chunk per request.
 */
export class BaseHandler {
  /** Set by `initialize`. */
  model!: OnnxModel;
  /** Always speaks for the batch being handled. */
  context!: Context;
  /** Class index to label, from `index_to_name.json`. */
  mapping: Record<string, string> | null = null;
  manifest: Manifest | null = null;
  modelYamlConfig: ModelConfig = {};
  /** The path of the model file. */
  modelPtPath: string | null = null;
  /** `cpu`, or for example `cuda:0`. */
  device: string | null = null;
  /** The device without its number. */
  mapLocation: string | null = null;
  initialized = false;
  explain = false;
  target = 0;

  async initialize(context: Context): Promise<void> {
    this.context = context;
    this.manifest = context.manifest;
    this.modelYamlConfig = context.modelYamlConfig;
    this.modelPtPath = modelPath(context);
    this.mapping = loadLabelMapping(context.modelDir);
    this.model = await openModel(context);
    const { provider } = this.model;
    this.mapLocation = provider;
    this.device =
      provider === 'cpu' ? provider : `${provider}:${context.systemProperties.gpuId ?? 0}`;
    this.initialized = true;
  }

  /** By default, stacks each request's nested JSON lists into a tensor for the first input. */
  preprocess(data: RequestData[]): unknown {
    const type = this.model.inputs[0]?.type ?? 'float32';
    try {
      const inputs = data.map((row) => inputOf(row, this.context));
      return stack(
        inputs.map((input) =>
          toTensor(Buffer.isBuffer(input) ? parseJsonBytes(input) : input, type),
        ),
      );
    } catch (error) {
      throw new PredictionException(`Invalid input: ${messageOf(error)}`, 400);
    }
  }

  /** Takes a tensor or tensors by name. Gives the model's only output, else its outputs by name. */
  inference(data: unknown): unknown {
    return runWholeBatch(this.model, data as Tensor | Tensors);
  }

  /** By default, gives each request its row of the output. */
  postprocess(data: unknown): unknown {
    if (isTensor(data)) return unstack(data);
    return isRecord(data) && Object.values(data).every(isTensor) ? rowsOf(data as Tensors) : data;
  }

  async handle(data: RequestData[], context: Context): Promise<unknown> {
    const start = performance.now();
    this.context = context.root;
    const output = await runStages(this, data, context);
    if (isStream(output)) return timed(output, context, start);
    context.metrics.addTime('HandlerTime', millisecondsSince(start));
    return output;
  }

  /** Answers a batch sent to `/explanations`. By default it calls `getInsights`, as Python does. */
  explainHandle(dataPreprocess: unknown, rawData: RequestData[]): unknown {
    const [row] = rawData;
    if (!this.getInsights) throw cannotExplain();
    return this.getInsights(dataPreprocess, row?.data ?? row?.body, row?.target ?? 0);
  }

  /** Define this, or override `explainHandle`, to give explanations. */
  getInsights?(dataPreprocess: unknown, input: unknown, target: unknown): unknown;

  /** The answer to `GET /models/<name>?customized=true`. By default, the ONNX signature. */
  describeHandle(): unknown {
    return defaultDescription(this.context);
  }

  getDevice(): string | null {
    return this.device;
  }
}

async function runStages(
  handler: BaseHandler,
  data: RequestData[],
  context: Context,
): Promise<unknown> {
  const kind = kindOfBatch(context);
  if (kind === 'describe') return [await handler.describeHandle()];
  const explains =
    handler.getInsights !== undefined ||
    handler.explainHandle !== BaseHandler.prototype.explainHandle;
  handler.explain = kind === 'explain';
  if (kind === 'explain' && !explains) throw cannotExplain();

  const input = await timeStage(context, 'preprocess', () => handler.preprocess(data));
  if (kind === 'explain') return handler.explainHandle(input, data);
  const output = await timeStage(context, 'inference', () => handler.inference(input));
  if (!isStream(output))
    return timeStage(context, 'postprocess', () => handler.postprocess(output));
  return (async function* () {
    for await (const step of output) yield await handler.postprocess(step);
  })();
}

async function* timed(
  stream: Stream,
  context: Context,
  start: number,
): AsyncGenerator<unknown, unknown> {
  const last = (yield* stream) as unknown;
  context.metrics.addTime('HandlerTime', millisecondsSince(start));
  return last;
}

async function runWholeBatch(model: OnnxModel, data: Tensor | Tensors): Promise<Tensor | Tensors> {
  const fixed = model.inputs[0]?.dims[0];
  const size = (isTensor(data) ? data : Object.values(data)[0])?.dims[0];
  let outputs: Tensors;
  if (typeof fixed === 'number' && fixed !== size) {
    const rows = await model.runBatch(isTensor(data) ? unstack(data) : rowsOf(data));
    outputs = Object.fromEntries(
      model.outputs.map(({ name }) => [name, stack(rows.flatMap((row) => row[name] ?? []))]),
    );
  } else {
    outputs = await model.run(data);
  }
  const [only, ...others] = Object.values(outputs);
  return only && others.length === 0 ? only : outputs;
}

function rowsOf(tensors: Tensors): Tensors[] {
  const rows: Tensors[] = [];
  for (const [name, tensor] of Object.entries(tensors)) {
    unstack(tensor).forEach((row, index) => ((rows[index] ??= {})[name] = row));
  }
  return rows;
}
