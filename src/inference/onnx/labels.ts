import { join } from 'node:path';
import { readJsonFile, readJsonObject } from '../../formats/values/json-file.js';
import { isRecord } from '../../formats/values/record.js';

/**
 * Reads a model directory's `index_to_name.json` as a map from class index to label; null without
 * that file. It may be `{"0": "cat"}`, `{"0": ["n0212", "cat"]}` or `{"object_type_names": ["cat"]}`.
 */
export function loadLabelMapping(modelDir: string): Record<string, string> | null {
  return readLabelMapping(join(modelDir, 'index_to_name.json'));
}

/** The same, for a file of any name. */
export function readLabelMapping(path: string): Record<string, string> | null {
  const json = readJsonFile(path);
  if (json === undefined) return null;
  if (!isRecord(json))
    throw new Error(`${path} must be a JSON object, as in {"0": "cat", "1": "dog"}`);

  const entries = Object.entries(
    Array.isArray(json.object_type_names) ? json.object_type_names : json,
  );
  return Object.fromEntries(
    entries.map(([index, entry]: [string, unknown]) => {
      const label: unknown = Array.isArray(entry) ? entry.at(-1) : entry;
      if (typeof label === 'string') return [index, label];
      throw new Error(
        `The label of "${index}" in ${path} must be a string, or a list that ends in one`,
      );
    }),
  );
}

/** The labels of a model directory: its `index_to_name.json`, else the `id2label` of its `config.json`. */
export function ownLabels(modelDir: string): Record<string, unknown> {
  const labels =
    loadLabelMapping(modelDir) ?? readJsonObject(join(modelDir, 'config.json')).id2label;
  return isRecord(labels) ? labels : {};
}

/** Names a class: by `index_to_name.json`, else by the `id2label` of `config.json`, else by its number. */
export function loadLabels(modelDir: string): (index: number) => string {
  const labels = ownLabels(modelDir);
  return (index) => {
    const label = labels[index];
    return typeof label === 'string' ? label : String(index);
  };
}
