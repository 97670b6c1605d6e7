import type { Logger } from 'pino';
import type { Manifest } from '../../formats/model-dir/manifest.js';
import type { ModelConfig } from '../../formats/model-dir/model-config.js';
import type { Settings } from '../../formats/model-dir/settings.js';
import { acceptsMsgpack } from '../../formats/values/media.js';
import { MetricsStore } from '../metrics/store.js';
import type { BatchState, StoppingCriterion } from './batch-state.js';
import { optionsOf, type ContextOptions, type PythonArguments } from './context-options.js';
import { Cost, limitsOf } from './cost.js';
import { Deadline } from './deadline.js';
import type { ErrorShape } from './error-shape.js';
import { modelLogger, standaloneLog } from './logger.js';
import { Observer } from './observer.js';
import type { RequestProcessor } from './request-processor.js';
import { timings } from './timings.js';

/** Each value is here under Python's key too. */
export interface SystemProperties {
  modelDir: string;
  gpuId: number | null;
  batchSize: number;
  serverName: string;
  serverVersion: string;
  limitMaxImagePixels: boolean;
  model_dir: string;
  gpu_id: number | null;
  batch_size: number;
  server_name: string;
  server_version: string;
  limit_max_image_pixels: boolean;
}

const loggers = new WeakMap<Context, Logger>();
const settingsOfRoots = new WeakMap<Context, Settings>();

/**
 * The model, and the batch being handled. `idx` is a request's position in `data`.
 *
 * Each batch gets a context of its own. The one given to `initialize` may be kept: it always
 * speaks for the batch in whose course it is used.
 */
export class Context {
  readonly modelName: string;
  readonly modelDir: string;
  readonly manifest: Manifest | null;
  readonly modelYamlConfig: ModelConfig;
  readonly systemProperties: SystemProperties;
  readonly headerKeySequenceId = process.env.TS_REQUEST_SEQUENCE_ID ?? 'ts_request_sequence_id';
  readonly headerKeySequenceStart =
    process.env.TS_REQUEST_SEQUENCE_START ?? 'ts_request_sequence_start';
  readonly headerKeySequenceEnd = process.env.TS_REQUEST_SEQUENCE_END ?? 'ts_request_sequence_end';

  /** @internal The context that the model was loaded with. */
  readonly root: Context = this;
  /** @internal What `describeHandle` reports by default: the ONNX files opened, by name. */
  readonly signatures = new Map<string, unknown>();
  /** @internal The names under `handler:` that have been asked for. */
  readonly settingsRead = new Set(['profile']);
  /** @internal The state outside any batch. */
  readonly idle: BatchState;
  /** @internal */
  readonly workObserver: Observer;
  /** @internal Set by a handler that has routes of its own. It takes the path below the model's. */
  errorShapeOf: ((path: string) => ErrorShape | undefined) | undefined;

  private ownAccount: BatchState | undefined;
  private currentBatch: () => BatchState | undefined;
  private readonly openProcessLog: () => Logger;

  /** The arguments of Python's `Context`. In a test, `mockContext` is easier. */
  constructor(
    modelName: string,
    modelDir: string,
    manifest?: Manifest | null,
    batchSize?: number,
    gpu?: number | null,
    serverVersion?: string,
    limitMaxImagePixels?: boolean,
    metrics?: MetricsStore,
    modelYamlConfig?: ModelConfig,
  );
  /** @internal */
  constructor(options: ContextOptions);
  constructor(...given: [ContextOptions] | PythonArguments) {
    const {
      modelName,
      modelDir,
      manifest = null,
      config = {},
      batchSize = 1,
      gpuId = null,
      serverVersion = '0.12.0',
      limitMaxImagePixels = true,
      metrics = new MetricsStore(null, modelName),
      currentBatch = () => undefined,
      subscribers = [],
      log = () => standaloneLog(config),
    } = typeof given[0] === 'object' ? given[0] : optionsOf(given as PythonArguments);
    this.modelName = modelName;
    this.modelDir = modelDir;
    this.manifest = manifest;
    this.modelYamlConfig = config;
    this.systemProperties = {
      modelDir,
      gpuId,
      batchSize,
      serverName: 'MMS',
      serverVersion,
      limitMaxImagePixels,
      model_dir: modelDir,
      gpu_id: gpuId,
      batch_size: batchSize,
      server_name: 'MMS',
      server_version: serverVersion,
      limit_max_image_pixels: limitMaxImagePixels,
    };
    this.idle = { requestIds: null, processors: null, metrics, stoppingCriteria: null };
    this.workObserver = new Observer([timings(config), ...subscribers]);
    this.currentBatch = currentBatch;
    this.openProcessLog = log;
  }

  /** @internal */
  get batch(): BatchState {
    return this.currentBatch() ?? this.idle;
  }

  /** @internal A view of this context that stays with one batch. */
  forBatch(state: BatchState): Context {
    const view = Object.create(this) as Context;
    view.currentBatch = () => state;
    return view;
  }

  /** @internal Where costs are kept. */
  get account(): BatchState {
    return this.ownAccount ?? this.batch;
  }

  /** @internal For one call of a `handle`. If a handler makes several for a batch, each counts its own work. */
  withFreshCosts(): Context {
    const { batch } = this;
    if (!batch.costs) return ((batch.costs = new Map()), this);
    const view = Object.create(this) as Context;
    const own = { costs: new Map(), setsAside: false };
    view.ownAccount = Object.assign(Object.create(batch) as BatchState, own);
    return view;
  }

  /** A pino logger. Each of its lines names the model, and the requests of the batch. */
  get logger(): Logger {
    const logger = loggers.get(this) ?? modelLogger(this.openProcessLog(), this);
    loggers.set(this, logger);
    return logger;
  }

  /** A handler may keep a logger of its own here. One set at load serves every batch. */
  set logger(value: Logger) {
    Object.defineProperty(this, 'logger', { value, writable: true, configurable: true });
  }

  /** Aborts shortly before the model's `responseTimeout`, with a 503 as its reason. */
  get signal(): AbortSignal {
    return (this.batch.deadline ??= new Deadline()).signal;
  }

  /** A handler that has kept a signal of its own here still finds it. */
  set signal(value: AbortSignal) {
    Object.defineProperty(this, 'signal', { value, writable: true, configurable: true });
  }

  /** Where a request's work is counted before it is done, so that too much of it is refused. */
  costOf(idx: number): Cost {
    const { account } = this;
    // A handler may give another's `handle` more rows than it has requests, or some at load.
    const processor = this.requestProcessor?.[idx];
    const key = processor ?? idx;
    let cost = (account.costs ??= new Map<typeof key, Cost>()).get(key);
    if (cost) return cost;
    const inJson = !acceptsMsgpack(processor?.getRequestProperty('accept'));
    account.costs.set(key, (cost = new Cost(settingsOf(this), account, inJson)));
    return cost;
  }

  get requestIds(): readonly string[] | null {
    return this.batch.requestIds;
  }

  set requestIds(requestIds: readonly string[] | null) {
    this.batch.requestIds = requestIds;
  }

  get requestProcessor(): readonly RequestProcessor[] | null {
    return this.batch.processors;
  }

  set requestProcessor(processors: readonly RequestProcessor[] | null) {
    this.batch.processors = processors;
  }

  get metrics(): MetricsStore {
    return this.batch.metrics;
  }

  set metrics(metrics: MetricsStore) {
    this.batch.metrics = metrics;
  }

  /** One criterion per request. Until it says to stop, the request comes back with no parameters. */
  get stoppingCriteria(): readonly (StoppingCriterion | null | undefined)[] | null {
    return this.batch.stoppingCriteria;
  }

  set stoppingCriteria(criteria: readonly (StoppingCriterion | null | undefined)[] | null) {
    this.batch.stoppingCriteria = criteria;
  }

  getRequestId(idx = 0): string | undefined {
    return this.requestIds?.[idx];
  }

  /** Ignores case. */
  getRequestHeader(idx: number, key: string): string | undefined {
    return processorOf(this, idx).getRequestProperty(key);
  }

  getAllRequestHeader(idx: number): Record<string, string> {
    return processorOf(this, idx).getRequestProperties();
  }

  getSequenceId(idx: number): string | undefined {
    return this.getRequestHeader(idx, this.headerKeySequenceId);
  }

  setResponseContentType(idx: number, value: string): void {
    this.setResponseHeader(idx, 'content-type', value);
  }

  getResponseContentType(idx: number): string | undefined {
    return processorOf(this, idx).getResponseHeader('content-type');
  }

  getResponseStatus(idx: number): [code: number, phrase: string | null] {
    const processor = processorOf(this, idx);
    return [processor.getResponseStatusCode(), processor.getResponseStatusPhrase()];
  }

  /** Does nothing outside a batch, as in Python. */
  setResponseStatus(code = 200, phrase = '', idx = 0): void {
    if (this.requestProcessor) processorOf(this, idx).reportStatus(code, phrase);
  }

  setAllResponseStatus(code = 200, phrase = ''): void {
    for (const processor of this.requestProcessor ?? []) processor.reportStatus(code, phrase);
  }

  getResponseHeaders(idx: number): Record<string, string> {
    return processorOf(this, idx).getResponseHeaders();
  }

  setResponseHeader(idx: number, key: string, value: string): void {
    processorOf(this, idx).addResponseProperty(key, value);
  }
}

function settingsOf({ root }: Context): Settings {
  const settings =
    settingsOfRoots.get(root) ??
    limitsOf(root.modelYamlConfig, root.systemProperties.limitMaxImagePixels);
  settingsOfRoots.set(root, settings);
  return settings;
}

function processorOf(context: Context, idx: number): RequestProcessor {
  const processors = context.requestProcessor;
  const processor = processors?.[idx];
  if (processor) return processor;
  throw new RangeError(
    `There is no request at index ${idx}: ` +
      (processors ? `the batch has ${processors.length}` : 'no batch is being handled'),
  );
}
