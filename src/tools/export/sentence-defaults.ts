// Where sentence-transformers answers otherwise than a built-in does by default.

import { join } from 'node:path';
import { isFile } from '../../formats/model-dir/handler-name.js';
import { readJsonFile, readJsonObject } from '../../formats/values/json-file.js';
import { isRecord } from '../../formats/values/record.js';

/** A cross-encoder's `config.json` names the activation that `CrossEncoder.predict` applies. */
export function crossEncoderSettings(dir: string): { function_to_apply: string } | undefined {
  const config = readJsonObject(join(dir, 'config.json'));
  const { sentence_transformers: own, sbert_ce_default_activation_function: older } = config;
  const name = (isRecord(own) ? own.activation_fn : undefined) ?? older;
  if (typeof name !== 'string') return undefined;
  if (name.endsWith('.Identity')) return { function_to_apply: 'none' };
  return name.endsWith('.Sigmoid') ? { function_to_apply: 'sigmoid' } : undefined;
}

export function normalizingNotes(dir: string, handler: Record<string, unknown> = {}): string[] {
  const path = join(dir, 'modules.json');
  const modules = isFile(path) ? readJsonFile(path) : undefined;
  if (!Array.isArray(modules) || handler.normalize === false) return [];
  return modules.some((module) => isRecord(module) && String(module.type).endsWith('.Normalize'))
    ? []
    : [
        'The embeddings are scaled to length 1, as with encode(normalize_embeddings=True). For those of a plain encode(), set "normalize: false" under "handler:".',
      ];
}
