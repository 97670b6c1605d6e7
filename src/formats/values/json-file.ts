import { existsSync, readFileSync } from 'node:fs';
import { isRecord } from './record.js';
import { decodeText } from './text.js';

/** Undefined when there is no such file. An error names the file. */
export function readJsonFile(path: string): unknown {
  if (!existsSync(path)) return undefined;
  try {
    const text = decodeText(readFileSync(path));
    if (text === undefined) throw new Error('it is not UTF-8 text');
    return JSON.parse(text);
  } catch (cause) {
    throw new Error(`Cannot read ${path} as JSON: ${(cause as Error).message}`, { cause });
  }
}

/** For a config file that may be absent, in which case it is empty. */
export function readJsonObject(path: string): Record<string, unknown> {
  const json = readJsonFile(path) ?? {};
  if (!isRecord(json)) throw new Error(`${path} must hold a JSON object`);
  return json;
}
