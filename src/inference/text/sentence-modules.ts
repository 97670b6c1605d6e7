// The chain of modules that sentence-transformers saves, and where each keeps its settings.

import { posix } from 'node:path';
import {
  readSentenceModules,
  TRANSFORMER_CONFIGS,
  type SentenceModule,
} from '../../formats/model-dir/sentence-modules.js';
import type { Files } from './model-files.js';

export interface ModuleSettings {
  file: string;
  values: Record<string, unknown>;
}

/** Empty for a checkpoint that sentence-transformers did not save. */
export function modulesOf(files: Files): SentenceModule[] {
  return readSentenceModules(files.pathOf('modules.json'));
}

/** The settings of the first module, which holds the tokenizer. */
export function transformerSettings(files: Files): ModuleSettings {
  const folders = [modulesOf(files).find(({ name }) => name === 'Transformer')?.path ?? '', ''];
  const file =
    folders
      .flatMap((folder) => TRANSFORMER_CONFIGS.map((name) => posix.join(folder, name)))
      .find((name) => files.pathOf(name)) ?? 'sentence_bert_config.json';
  return { file, values: files.json(file) };
}
