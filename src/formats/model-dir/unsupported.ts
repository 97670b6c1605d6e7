// Settings in a model's files that could change its answers, and that this worker does not implement.
// The tools refuse such a model. The worker loads it, since released archives must open, and warns.

import { join } from 'node:path';
import { readJsonObject } from '../values/json-file.js';
import { isFile } from './handler-name.js';
import type { ModelConfig } from './model-config.js';
import { readSettings } from './settings.js';

export interface Unsupported {
  /** The setting or the class, as `node.acceptUnsupported` lists it. */
  name: string;
  file: string;
  /** What is done instead, as in "the text is not split there". */
  instead: string;
}

/** A model's files, in a folder or on their way into an archive. */
export interface ModelFiles {
  /** Undefined if the model has no such file. */
  pathOf(name: string): string | undefined;
  /** Empty if the model has no such file. */
  json(name: string): Record<string, unknown>;
  /** The `handler:` section of its config, which may override what a file says. */
  handler: Record<string, unknown>;
}

/** Reads only small files, and loads no native library. */
export type Inspection = (model: ModelFiles) => Unsupported[];

/** `source` is a folder, or finds a file by its name. */
export function modelFiles(source: string | ModelFiles['pathOf'], config: ModelConfig): ModelFiles {
  const pathOf =
    typeof source === 'string' ? (name: string) => [join(source, name)].find(isFile) : source;
  const json: ModelFiles['json'] = (name) => {
    const path = pathOf(name);
    return path === undefined ? {} : readJsonObject(path);
  };
  return { pathOf, json, handler: config.handler ?? {} };
}

/** What the inspections find, less what the config accepts. */
export function findUnsupported(
  inspections: readonly Inspection[],
  source: string | ModelFiles['pathOf'],
  config: ModelConfig,
): Unsupported[] {
  const { acceptUnsupported = [] } = readSettings(config);
  return inspections
    .flatMap((inspect) => inspect(modelFiles(source, config)))
    .filter(({ name }) => !acceptUnsupported.includes(name));
}

export function unsupportedMessage(found: readonly Unsupported[]): string {
  const sentences = found.map(
    ({ name, file, instead }) => `${name} in ${file} is not implemented: ${instead}.`,
  );
  const names = [...new Set(found.map(({ name }) => name))].join(', ');
  return `${sentences.join(' ')} Answers may differ from Python's. To accept that, set "acceptUnsupported: [${names}]" under "node:" in the model's config.`;
}
