// One model on one worker, for a command that sends a few batches and ends.

import { inspect } from 'node:util';
import type { InferenceRequest, Message, Reply } from '../../../protocol/messages.js';
import { readModelConfig, type ModelConfig } from '../../formats/model-dir/model-config.js';
import {
  ALONE_VARIABLE,
  DEADLINE_VARIABLE,
  ERROR_DETAIL_VARIABLE,
  LOG_LEVEL_VARIABLE,
} from '../../formats/model-dir/settings.js';
import { framesOf, load, loadMessage, outcomeOf, type Outcome } from '../worker-client/batch.js';
import { peakMemoryOf } from '../worker-client/peak-memory.js';
import { printWorkerLine } from '../worker-client/worker-log.js';
import { WorkerProcess } from '../worker-client/worker-process.js';
import { WorkerSocket } from '../worker-client/worker-socket.js';
import { parseMetricLine } from '../../sdk/metrics/line.js';
import type { Metric } from '../../sdk/metrics/metric.js';
import type { PreparedModel } from '../models/prepare.js';

export interface SessionOptions {
  /** A running worker's socket path, or `[host:]port`. Without it, `command` starts one. */
  connect?: string;
  command: readonly string[];
  env?: Record<string, string>;
  envelope?: string;
  trace?: boolean;
  /** Takes each line of the worker's that is no metric. By default they are printed. */
  onLine?: (line: string) => void;
  /** In place of the model's own. */
  responseTimeout?: number;
  /** Under continuous batching, a batch's last request joins the others a step late. */
  staggers?: boolean;
}

export interface Session {
  config: ModelConfig;
  loadMs: number;
  send(batch: InferenceRequest[]): Promise<Outcome[]>;
}

export interface OpenSession extends Session {
  /** What the worker printed, if it was ours to start. Complete once the session is closed. */
  metrics: Metric[];
  peakMemory(): number | undefined;
  close(): Promise<void>;
}

/** A stream that passes this many bytes, counting each frame as a kilobyte more, has no end. */
const MAX_STREAM_BYTES = 2 ** 29;

/** Returns what `work` does, and the metrics that the worker printed, if it was ours to start. */
export async function withSession<Result>(
  model: PreparedModel,
  options: SessionOptions,
  work: (session: Session) => Promise<Result>,
): Promise<[Result, Metric[]]> {
  const session = await openSession(model, options);
  try {
    return [await work(session), session.metrics];
  } finally {
    await session.close();
  }
}

/** Resolves once the model has loaded. */
export async function openSession(
  model: PreparedModel,
  options: SessionOptions,
): Promise<OpenSession> {
  const config = readModelConfig(model.dir, model.manifest);
  const metrics: Metric[] = [];
  const start = performance.now();
  const onLine = (line: string): void => {
    const metric = parseMetricLine(line);
    if (metric) metrics.push(metric);
    else if (options.onLine) options.onLine(line);
    else printWorkerLine(model.name, line);
  };
  const worker = options.connect
    ? undefined
    : await WorkerProcess.start({
        command: options.command,
        cwd: model.dir,
        env: {
          [ALONE_VARIABLE]: '1',
          [ERROR_DETAIL_VARIABLE]: 'stack',
          [LOG_LEVEL_VARIABLE]: 'debug',
          ...(options.responseTimeout && { [DEADLINE_VARIABLE]: '0' }),
          ...options.env,
        },
        onLine,
      });
  const socket = worker?.socket ?? (await connectTo(options.connect ?? ''));
  if (options.trace) socket.onFrame = trace;

  const close = async (): Promise<void> => {
    // The worker exits when its socket closes, and by then all its lines have been read.
    socket.close();
    // One that is stuck in a loop cannot see that.
    const timer = setTimeout(() => void worker?.kill(), 2000);
    await worker?.exited;
    clearTimeout(timer);
  };
  try {
    const message = loadMessage(model, config.batchSize || 1, options.envelope, config);
    await load(socket, message, config.startupTimeout);
  } catch (error) {
    await close();
    throw error;
  }

  const { responseTimeout = config.responseTimeout, staggers } = options;
  const send: Session['send'] = async (batch) => {
    const frames: Reply[] = [];
    let bytes = 0;
    for await (const frame of framesOf(socket, batch, { ...config, responseTimeout }, staggers)) {
      if (bytes > MAX_STREAM_BYTES) throw new Error('its stream does not end');
      bytes += frame.responses.reduce((sum, { body }) => sum + body.length, 1024);
      frames.push(frame);
    }
    return batch.map(({ id }) => outcomeOf(id, frames));
  };
  return {
    config,
    loadMs: performance.now() - start,
    send,
    metrics,
    peakMemory: () => (worker?.pid === undefined ? undefined : peakMemoryOf(worker.pid)),
    close,
  };
}

function connectTo(address: string): Promise<WorkerSocket> {
  const [, host = '127.0.0.1', port] = /^(?:([^/]+):)?(\d+)$/.exec(address) ?? [];
  return WorkerSocket.connect(
    port ? { host, port: Number(port) } : { path: address.replace(/^unix:/, '') },
  ).catch((error: unknown) => {
    throw new Error(`Cannot connect to a worker at ${address}: ${(error as Error).message}`);
  });
}

function trace(frame: Message | Reply): void {
  const text = JSON.stringify(frame, function (this: Record<string, unknown>, key, value: unknown) {
    const raw = this[key];
    if (Buffer.isBuffer(raw))
      return `${raw.length} bytes: ${inspect(raw.toString('utf8', 0, 200))}`;
    return key === 'headers' ? Object.fromEntries(raw as Iterable<[string, string]>) : value;
  });
  console.error(`${'type' in frame ? '>' : '<'} ${text}`);
}
