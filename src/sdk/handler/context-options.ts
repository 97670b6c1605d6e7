import type { Logger } from 'pino';
import type { Manifest } from '../../formats/model-dir/manifest.js';
import type { ModelConfig } from '../../formats/model-dir/model-config.js';
import type { MetricsStore } from '../metrics/store.js';
import type { BatchState } from './batch-state.js';
import type { Subscriber } from './observer.js';

/** What a context is made from. */
export interface ContextOptions {
  modelName: string;
  modelDir: string;
  manifest?: Manifest | null;
  config?: ModelConfig;
  batchSize?: number;
  gpuId?: number | null;
  serverVersion?: string;
  limitMaxImagePixels?: boolean;
  /** For what is recorded outside any batch. */
  metrics?: MetricsStore;
  /** The batch that the running code works for. */
  currentBatch?: () => BatchState | undefined;
  /** Those of the observer, besides the timings. */
  subscribers?: readonly Subscriber[];
  /** Gives the process's log. It is called only once a handler asks for its logger. */
  log?: () => Logger;
}

/** The arguments of Python's `Context`. */
export type PythonArguments = [
  modelName: string,
  modelDir: string,
  manifest?: Manifest | null,
  batchSize?: number,
  gpu?: number | null,
  serverVersion?: string,
  limitMaxImagePixels?: boolean,
  metrics?: MetricsStore,
  modelYamlConfig?: ModelConfig,
];

export function optionsOf([
  modelName,
  modelDir,
  manifest,
  batchSize,
  gpuId,
  ...rest
]: PythonArguments): ContextOptions {
  const [serverVersion, limitMaxImagePixels, metrics, config] = rest;
  return {
    modelName,
    modelDir,
    manifest,
    batchSize,
    gpuId,
    serverVersion,
    limitMaxImagePixels,
    metrics,
    config,
  };
}
