import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Logger } from 'pino';
import { v7 as uuid } from 'uuid';
import type { LoadMessage } from '../../../protocol/messages.js';
import { readManifest } from '../../formats/model-dir/manifest.js';
import { readModelConfig } from '../../formats/model-dir/model-config.js';
import { readSettings, type LogLevel } from '../../formats/model-dir/settings.js';
import { Context } from '../../sdk/handler/context.js';
import type { Subscriber } from '../../sdk/handler/observer.js';
import type { MetricDefinitions } from '../../sdk/metrics/definitions.js';
import { MetricsStore } from '../../sdk/metrics/store.js';
import { overlappingScope, sequentialScope } from '../batch/batch-scope.js';
import type { Mode } from '../replies/reply-rules.js';
import { resolveHandler } from './resolve-handler.js';
import { Service } from '../batch/service.js';
import { emitNowAndLater, type Output } from '../batch/turn.js';
import { Watchdog } from '../batch/watchdog.js';

export interface LoadOptions {
  /** By default, what the model's config says. Async mode comes from the worker's flag. */
  mode?: Mode;
  definitions?: MetricDefinitions;
  subscribers?: readonly Subscriber[];
  /** The process's log. Without it, a handler's logger prints to the console. */
  log?: { open: () => Logger; setLevel: (level: LogLevel) => void };
}

/** Reads the manifest and the config, then imports and initializes the handler. */
export async function loadService(
  message: LoadMessage,
  output: Output,
  options: LoadOptions = {},
): Promise<Service> {
  const { modelName, modelPath, batchSize, gpuId, limitMaxImagePixels } = message;
  const modelDir = resolve(modelPath);
  if (!existsSync(modelDir)) throw new Error(`The model directory ${modelDir} does not exist`);
  const manifest = readManifest(modelDir);
  const config = readModelConfig(modelDir, manifest);
  const settings = readSettings(config);
  options.log?.setLevel(settings.logLevel);
  if (settings.energyCsv !== undefined && !settings.energy)
    console.warn('node.energyCsv has no effect without node.energy: true');
  const subscribers = [...(options.subscribers ?? [])];
  if (settings.energy)
    subscribers.push((await import('../energy/meter.js')).energyMeter(settings, modelName));
  const envelope = message.envelope
    ? (await import('../envelopes/index.js')).envelopeNamed(message.envelope)
    : undefined;

  const mode = options.mode ?? (config.continuousBatching ? 'continuous' : 'default');
  if (options.definitions?.keys().some((key) => key.includes(':ts_model_'))) {
    const { monitors } = await import('../monitoring/monitors.js');
    const store = new MetricsStore(null, modelName, options.definitions);
    emitNowAndLater([store], output);
    subscribers.push(...monitors(store, mode === 'continuous'));
  }
  const scope = mode === 'default' ? sequentialScope() : overlappingScope();
  const metrics = new MetricsStore(
    loadId(),
    modelName,
    options.definitions,
    () => scope.current()?.metrics,
  );
  const context = new Context({
    modelName,
    modelDir,
    manifest,
    config,
    batchSize,
    gpuId,
    limitMaxImagePixels,
    metrics,
    currentBatch: () => scope.current(),
    subscribers,
    log: options.log?.open,
  });

  // For a model that names no handler, the frontend repeats the model path.
  const isNamed = message.handler !== '' && message.handler !== modelPath;
  const handlerName = isNamed ? message.handler : (manifest?.model.handler ?? 'handler');
  const entryPoint = await resolveHandler(modelDir, handlerName);
  try {
    await entryPoint.initialize(context);
  } finally {
    emitNowAndLater([metrics], output);
  }
  const ownConfig = manifest?.model.configFile ? config : undefined;
  const watchdog = new Watchdog(mode, ownConfig, settings, entryPoint.mayOverlap ?? false);
  const unstatedEnvelope = entryPoint.needsV2Envelope
    ? (await import('../envelopes/index.js')).V2_IF_SENT
    : undefined;
  const model = { entryPoint, context, settings, scope, watchdog, envelope, unstatedEnvelope };
  return new Service(model, mode, output);
}

/** The id of the load's metrics. It is no secret, and loading `crypto` would slow every start. */
function loadId(): string {
  return uuid({ random: new Uint8Array(16).map(() => Math.random() * 256) });
}
