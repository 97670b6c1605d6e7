import { existsSync, realpathSync } from 'node:fs';
import { resolve } from 'node:path';
import { expects } from '../values/expects.js';
import { isRecord } from '../values/record.js';
import { readYamlMapping } from '../values/yaml.js';
import { OWN_SECTIONS } from './config-keys.js';
import type { Manifest } from './manifest.js';
import { readSettings } from './settings.js';

/** A model's YAML config. The frontend reads the top level; the named keys matter here too. */
export interface ModelConfig {
  minWorkers?: number;
  maxWorkers?: number;
  batchSize?: number;
  maxBatchDelay?: number;
  responseTimeout?: number;
  startupTimeout?: number;
  jobQueueSize?: number;
  continuousBatching?: boolean;
  asyncCommunication?: boolean;
  /** The handler's own settings. */
  handler?: Record<string, unknown>;
  /** The worker's settings. */
  node?: Record<string, unknown>;
  [key: string]: unknown;
}

const COUNT = expects.whole(0);

const FRONTEND_RULES = {
  minWorkers: COUNT,
  maxWorkers: COUNT,
  batchSize: COUNT,
  maxBatchDelay: COUNT,
  responseTimeout: COUNT,
  startupTimeout: COUNT,
  jobQueueSize: COUNT,
  continuousBatching: expects.boolean,
  asyncCommunication: expects.boolean,
};

/** The config that the manifest names, or an empty one. */
export function readModelConfig(modelDir: string, manifest: Manifest | null): ModelConfig {
  const file = manifest?.model.configFile;
  return file ? readModelConfigFile(resolve(modelDir, file)) : {};
}

export function readModelConfigFile(given: string): ModelConfig {
  // The user's own file, where `dev` reads it through a link.
  const path = existsSync(given) ? realpathSync(given) : given;
  try {
    const config = readYamlMapping(path);
    warnOfIgnoredValues(config, path);
    for (const section of OWN_SECTIONS) {
      if (!isRecord(config[section] ?? {}))
        throw new Error(`${section}: must hold "key: value" lines`);
    }
    readSettings(config);
    const { minWorkers = 0, maxWorkers = 0 } = config as ModelConfig;
    if (minWorkers > maxWorkers)
      console.warn(
        `The frontend ignores minWorkers in ${path} unless maxWorkers is at least as large`,
      );
    return config;
  } catch (cause) {
    throw new Error(`Cannot use the model config ${path}: ${(cause as Error).message}`, { cause });
  }
}

/** The frontend goes on without a value of the wrong type, and both sides must agree. */
function warnOfIgnoredValues(config: Record<string, unknown>, path: string): void {
  for (const [key, { accepts, expected }] of Object.entries(FRONTEND_RULES)) {
    const value = config[key];
    if (value === undefined || accepts(value)) continue;
    console.warn(`${key} in ${path} is ignored: ${JSON.stringify(value)} is not ${expected}`);
    config[key] = undefined;
  }
}
