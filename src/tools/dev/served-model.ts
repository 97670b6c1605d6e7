import { setTimeout as sleep } from 'node:timers/promises';
import { readModelConfig, type ModelConfig } from '../../formats/model-dir/model-config.js';
import { DEADLINE_VARIABLE, ERROR_DETAIL_VARIABLE } from '../../formats/model-dir/settings.js';
import { load, loadMessage } from '../worker-client/batch.js';
import { printWorkerLine } from '../worker-client/worker-log.js';
import { WorkerProcess } from '../worker-client/worker-process.js';
import { METRIC_PREFIX } from '../../sdk/metrics/line.js';
import type { PreparedModel } from '../models/prepare.js';
import { Dispatcher, type Batching } from './dispatcher.js';
import { HttpError } from './http-error.js';
import type { Job } from './job.js';
import { JobQueue } from './job-queue.js';
import { copyModel, removeCopy } from './last-good.js';

export interface ServeOptions {
  /** The worker program and its arguments. */
  command: readonly string[];
  envelope: string;
  /** With it there is one worker, which may pause for as long as it likes. */
  inspectPort: number | undefined;
  /** Whether its files may be edited while it serves. */
  isWatched: boolean;
  onMetricLine: (line: string) => void;
}

export interface WorkerSlot {
  process: WorkerProcess | undefined;
  dispatcher?: Dispatcher;
  startTime: Date;
}

const RETRY_DELAY_MS = 1000;

/** A model with its queue and its workers, each of which is replaced when it dies. */
export class ServedModel {
  readonly config: ModelConfig;
  readonly batching: Batching;
  readonly queue: JobQueue;
  readonly workers: WorkerSlot[];
  private readonly retirement = new AbortController();
  private readonly edit = new AbortController();
  private lastGood: PreparedModel | undefined;

  constructor(
    readonly name: string,
    readonly url: string,
    readonly model: PreparedModel,
    private readonly options: ServeOptions,
  ) {
    const config = (this.config = readModelConfig(model.dir, model.manifest));
    this.batching = {
      mode: config.asyncCommunication
        ? 'async'
        : config.continuousBatching
          ? 'continuous'
          : 'default',
      batchSize: config.batchSize || 1,
      maxBatchDelay: config.maxBatchDelay || 100,
      responseTimeout: options.inspectPort === undefined ? config.responseTimeout || 120 : 86_400,
    };
    this.queue = new JobQueue(config.jobQueueSize || 100);
    this.workers = Array.from(
      { length: (options.inspectPort === undefined && config.minWorkers) || 1 },
      () => ({
        process: undefined,
        startTime: new Date(),
      }),
    );
  }

  get version(): string {
    return String(this.model.manifest.model.modelVersion ?? '1.0');
  }

  get isHealthy(): boolean {
    return this.workers.some((worker) => worker.process);
  }

  /** Resolves once every worker has loaded the model. A failure now is final; later ones are retried. */
  async start(signal?: AbortSignal): Promise<void> {
    const [copyFailure, loads] = await Promise.all([
      this.options.isWatched ? this.keepCopy() : undefined,
      Promise.allSettled(
        this.workers.map(
          async (slot) => (slot.process = await this.loadWorker(this.model, signal)),
        ),
      ),
    ]);
    const failure = loads.find((load) => load.status === 'rejected');
    // The copy may hold part of the edit that aborted this.
    if (failure || signal?.aborted) {
      await this.retire();
      throw failure ? failure.reason : signal?.reason;
    }
    if (copyFailure)
      console.error(
        `warning: cannot keep a copy of ${this.name} as its last good version: ${copyFailure.message}`,
      );
    for (const slot of this.workers) void this.keepServing(slot);
  }

  /** @throws HttpError with 503 when the queue is full */
  submit(job: Job): void {
    if (this.queue.offer(job)) return;
    const message = `Model "${this.name}" has no worker to serve inference request: its jobQueueSize of ${this.queue.capacity} is reached`;
    throw new HttpError(503, 'ServiceUnavailableException', message);
  }

  /** Says that its files are no longer those that it loaded. */
  markEdited(): void {
    this.edit.abort();
  }

  /** Answers what it has already taken, or leaves that to `next` if it has no worker, and then ends its workers. */
  async retire(next?: ServedModel): Promise<void> {
    this.markEdited();
    this.retirement.abort();
    const isBusy = ({ dispatcher }: WorkerSlot): boolean => dispatcher?.isIdle === false;
    while (this.isHealthy && (this.queue.length > 0 || this.workers.some(isBusy))) await sleep(10);
    if (next) this.queue.handOver(next.queue);
    this.queue.failAll(503, 'The model was reloaded');
    for (const { process } of this.workers) await process?.kill();
    if (this.lastGood) await removeCopy(this.lastGood);
  }

  /** Separate from starting, because until then the version before holds the port. */
  openInspector(): void {
    if (this.options.inspectPort !== undefined) this.workers[0]?.process?.openInspector();
  }

  private get retired(): boolean {
    return this.retirement.signal.aborted;
  }

  /** Gives the failure, if any. It is not worth showing if the load fails too. */
  private async keepCopy(): Promise<Error | undefined> {
    try {
      this.lastGood = await copyModel(this.model);
      return undefined;
    } catch (error) {
      return error as Error;
    }
  }

  private async keepServing(slot: WorkerSlot): Promise<void> {
    for (;;) {
      if (slot.process) {
        slot.dispatcher = new Dispatcher(slot.process, this.queue, this.batching);
        await slot.dispatcher.run();
        slot.process = slot.dispatcher = undefined;
        if (!this.retired) console.error(`[${this.name}] The worker died; starting another`);
      }
      if (this.retired) return;
      try {
        slot.process = await this.loadReplacement();
        slot.startTime = new Date();
        if (this.retired) return slot.process.kill();
        this.openInspector();
      } catch (error) {
        if (this.retired) return;
        const { message } = error as Error;
        console.error(message);
        if (!this.isHealthy) this.queue.failAll(503, message);
        await sleep(RETRY_DELAY_MS);
      }
    }
  }

  /** From the model's own files while they are unchanged, since a handler may reach beyond its folder. */
  private async loadReplacement(): Promise<WorkerProcess> {
    const { model, lastGood, edit, retirement } = this;
    if (!lastGood) return this.loadWorker(model, retirement.signal);
    return this.loadWorker(model, edit.signal).catch(() =>
      this.loadWorker(lastGood, retirement.signal),
    );
  }

  private async loadWorker(model: PreparedModel, signal?: AbortSignal): Promise<WorkerProcess> {
    signal?.throwIfAborted();
    const { name, options } = this;
    const worker = await WorkerProcess.start({
      command:
        options.inspectPort === undefined
          ? options.command
          : options.command.toSpliced(1, 0, `--inspect-port=127.0.0.1:${options.inspectPort}`),
      flags: this.batching.mode === 'async' ? ['--async'] : [],
      cwd: model.dir,
      env: {
        [ERROR_DETAIL_VARIABLE]: 'stack',
        ...(options.inspectPort !== undefined && { [DEADLINE_VARIABLE]: '0' }),
      },
      onLine: (line) =>
        line.startsWith(METRIC_PREFIX) ? options.onMetricLine(line) : printWorkerLine(name, line),
    });
    const abort = (): void => void worker.kill();
    signal?.addEventListener('abort', abort);
    try {
      signal?.throwIfAborted();
      await load(
        worker.socket,
        loadMessage({ ...model, name }, this.batching.batchSize, options.envelope, this.config),
        this.config.startupTimeout,
      );
      return worker;
    } catch (error) {
      await worker.kill();
      throw error;
    } finally {
      signal?.removeEventListener('abort', abort);
    }
  }
}
