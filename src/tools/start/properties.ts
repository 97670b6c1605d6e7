// The frontend's configuration, found and read as the frontend itself will.

import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'dot-properties';
import { isFile } from '../../formats/model-dir/handler-name.js';
import { decodeText } from '../../formats/values/text.js';
import { scratchFolder } from '../models/archive/scratch.js';
import { warnOfMisreadings } from './misread-properties.js';

export interface FrontendConfig {
  /** The file to pass on: the one that the user named, or a copy that Java can read. */
  file: string | undefined;
  /** The snapshot that the frontend will restore, if it will. */
  snapshot: string | undefined;
  get(key: string): string | undefined;
}

const BYTE_ORDER_MARK = /^(\xef\xbb\xbf|\xff\xfe|\xfe\xff)/;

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
  const bytes = isFile(source) ? readFileSync(source) : Buffer.alloc(0);
  const copy = BYTE_ORDER_MARK.test(bytes.toString('latin1', 0, 3))
    ? copyForJava(source, bytes)
    : undefined;
  const values = parse((copy ? readFileSync(copy) : bytes).toString('latin1'));

  if (!snapshot) warnOfMisreadings(source, values, copy !== undefined);

  const inFile = (key: string): string | undefined => {
    const value = values[key];
    return typeof value === 'string'
      ? value.replace(/\$\$([^$]+)\$\$/g, (text, name: string) => env[name] ?? text).trim()
      : undefined;
  };
  const readsEnv = inFile('enable_envvars_config')?.toLowerCase() === 'true';
  return {
    file: copy ?? file,
    snapshot,
    get: (key) => (readsEnv ? env[`TS_${key.toUpperCase()}`] : undefined) ?? inFile(key),
  };
}

/** Java reads every such file as Latin-1, and would take the mark for a part of the first key. */
function copyForJava(source: string, bytes: Buffer): string {
  const text = decodeText(bytes);
  if (text === undefined)
    throw new Error(
      `${source} is not in the encoding that its byte-order mark names. Save it as UTF-8.`,
    );
  console.error(
    `warning: ${source} starts with a byte-order mark, so the frontend is given a copy without it. "torchserve --start" would misread this file.`,
  );
  const escaped = text.replace(/\\?([\x80-\uffff])|\\\\/g, (whole, wide?: string) =>
    wide ? `\\u${wide.charCodeAt(0).toString(16).padStart(4, '0')}` : whole,
  );
  const copy = join(scratchFolder(), 'config.properties');
  writeFileSync(copy, escaped);
  return copy;
}

/** Their names start with the time. */
function lastSnapshot(env: NodeJS.ProcessEnv): string | undefined {
  const dir = join(env.LOG_LOCATION ?? 'logs', 'config');
  const name = existsSync(dir) ? readdirSync(dir).sort().at(-1) : undefined;
  return name && join(dir, name);
}
