// sentence-transformers' modules.json, which names the folders that belong to the model.

import { readFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import { readJsonFile } from '../values/json-file.js';
import { isRecord } from '../values/record.js';
import { isFile } from './handler-name.js';

/** The first module's config. Early versions named it after the architecture. */
export const TRANSFORMER_CONFIGS = [
  'bert',
  'roberta',
  'distilbert',
  'camembert',
  'albert',
  'xlm-roberta',
  'xlnet',
].map((architecture) => `sentence_${architecture}_config.json`);

export interface SentenceModule {
  /** The class's own name for one of the library's, whatever its version; otherwise the whole of `type`. */
  name: string;
  /** Whether it has the name that it had until version 5.3, `sentence_transformers.models.*`. */
  isOlder: boolean;
  /** Its folder within the model's. */
  path: string;
}

/** @param path Of modules.json, if the model has one. */
export function readSentenceModules(path: string | undefined): SentenceModule[] {
  const modules = (path === undefined ? undefined : readJsonFile(path)) ?? [];
  if (!Array.isArray(modules)) throw new Error(`${path} must hold a list of modules`);
  return modules.map((module: unknown) => {
    const { type, path: folder = '' } = isRecord(module) ? module : {};
    if (typeof type !== 'string' || typeof folder !== 'string')
      throw new Error(`Each module in ${path} must have a type and a path, as text`);
    if (/^([/\\]|\w:)|(^|[/\\])\.\.([/\\]|$)/.test(folder))
      throw new Error(`${path} names the folder ${folder}, which is outside the model's`);
    return {
      name: type.replace(/^sentence_transformers\.(\w+\.)*/, ''),
      isOlder: type.startsWith('sentence_transformers.models.'),
      path: folder,
    };
  });
}

/** The files that the modules of a model's folder may have. The first module's weights are in the ONNX file. */
export function sentenceModuleFiles(dir: string): string[] {
  const path = join(dir, 'modules.json');
  // Beside a model of another kind, a file of this name may be anything.
  if (!isFile(path) || !readFileSync(path, 'utf8').includes('sentence_transformers')) return [];
  return readSentenceModules(path).flatMap(({ path: folder }, index) => {
    if (posix.normalize(folder) === '.') return [];
    const names = index === 0 ? TRANSFORMER_CONFIGS : ['config.json', 'model.safetensors'];
    return names.map((name) => posix.join(folder, name));
  });
}
