// The frontend's configuration, found and read as the frontend itself will.

import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'dot-properties';
import { isFile } from '../../formats/model-dir/handler-name.js';

export interface FrontendConfig {
  /** The file to pass on, when the user named one. */
  file: string | undefined;
  /** The snapshot that the frontend will restore, if it will. */
  snapshot: string | undefined;
  get(key: string): string | undefined;
}

export function readFrontendConfig(
  flag: string | undefined,
  usesSnapshots: boolean,
  env = process.env,
): FrontendConfig {
  const file = env.TS_CONFIG_FILE ?? flag;
  if (file !== undefined && !isFile(file))
    throw new Error(`The config file ${file} does not exist`);
  const snapshot = file === undefined && usesSnapshots ? lastSnapshot(env) : undefined;
  const source = file ?? snapshot ?? 'config.properties';
  const values = isFile(source) ? parse(readFileSync(source, 'latin1')) : {};

  const inFile = (key: string): string | undefined => {
    const value = values[key];
    return typeof value === 'string'
      ? value.replace(/\$\$([^$]+)\$\$/g, (text, name: string) => env[name] ?? text).trim()
      : undefined;
  };
  const readsEnv = inFile('enable_envvars_config')?.toLowerCase() === 'true';
  return {
    file,
    snapshot,
    get: (key) => (readsEnv ? env[`TS_${key.toUpperCase()}`] : undefined) ?? inFile(key),
  };
}

/** Their names start with the time. */
function lastSnapshot(env: NodeJS.ProcessEnv): string | undefined {
  const dir = join(env.LOG_LOCATION ?? 'logs', 'config');
  const name = existsSync(dir) ? readdirSync(dir).sort().at(-1) : undefined;
  return name && join(dir, name);
}
