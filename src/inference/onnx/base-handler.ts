import type { Manifest } from '../../formats/model-dir/manifest.js';
import type { ModelConfig } from '../../formats/model-dir/model-config.js';
import { isRecord } from '../../formats/values/record.js';
import { isTensor, stack, unstack, type Tensor } from '../../formats/tensor/tensor.js';
import type { Context } from '../../sdk/handler/context.js';
import type { RequestData } from '../../sdk/handler/define.js';
import { cannotExplain } from '../../sdk/handler/errors.js';
import type { End } from '../../sdk/handler/observer.js';
import { kindOfBatch } from '../../sdk/handler/request-kind.js';
import { defaultDescription } from '../../sdk/handler/stages.js';
import { isStream, type Stream } from '../../sdk/handler/stream-result.js';
import {
  rowsOf,
  rowTensor,
  runSteps,
  runStepsOnValidRows,
  runWholeBatch,
  type RowCheck,
} from './base-steps.js';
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

  /**
   * By default, stacks each request's nested JSON lists into a tensor for the first input. Unless
   * this is overridden, a request that does not fit is left out of the batch, and fails alone.
   */
  preprocess(data: RequestData[]): unknown {
    return stack(data.map((row) => rowTensor(this, row)));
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
    const end = context.workObserver.begin('stage', { name: 'handle', metrics: context.metrics });
    this.context = context.root;
    try {
      const output = await answer(this, data, context);
      if (isStream(output)) return endingWith(output, end);
      end?.(false);
      return output;
    } catch (thrown) {
      end?.(true);
      throw thrown;
    }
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

const rowChecks = new WeakMap<object, RowCheck<never>>();

/** Unless a subclass overrides this class's `preprocess`, a request that fails the check then fails alone. */
export function checkRowsOf<Handler extends BaseHandler>(
  { prototype }: { prototype: Handler },
  check: RowCheck<Handler>,
): void {
  rowChecks.set(preprocessOf(prototype), check);
}

const preprocessOf = (handler: BaseHandler): object => Reflect.get(handler, 'preprocess');

checkRowsOf(BaseHandler, (handler, row) => rowTensor(handler, row).dims.join());

async function answer(
  handler: BaseHandler,
  data: RequestData[],
  context: Context,
): Promise<unknown> {
  const check = rowChecks.get(preprocessOf(handler)) as RowCheck<BaseHandler> | undefined;
  const kind = kindOfBatch(context);
  handler.explain = kind === 'explain';
  switch (kind) {
    case 'describe':
      return [await handler.describeHandle()];
    case 'explain':
      if (!handler.getInsights && handler.explainHandle === BaseHandler.prototype.explainHandle)
        throw cannotExplain();
      return handler.explainHandle(await handler.preprocess(data), data);
    case 'predict':
      return check
        ? runStepsOnValidRows(handler, data, context, check)
        : runSteps(handler, data, context);
  }
}

/** A stream that is closed before its end counts as failed. */
async function* endingWith(stream: Stream, end: End | undefined): AsyncGenerator<unknown, unknown> {
  let failed = true;
  try {
    const last = (yield* stream) as unknown;
    failed = false;
    return last;
  } finally {
    end?.(failed);
  }
}
