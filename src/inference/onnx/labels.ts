import { basename, join } from 'node:path';
import { CHECKPOINT_CONFIG, LABEL_FILES } from '../../formats/model-dir/companions.js';
import { isFile } from '../../formats/model-dir/handler-name.js';
import { readJsonFile, readJsonObject } from '../../formats/values/json-file.js';
import { isRecord } from '../../formats/values/record.js';
import { numberLabels } from './label-numbering.js';
import type { TensorSpec } from './served-values.js';

const [LABEL_FILE] = LABEL_FILES as [string];

/**
 * Reads a model directory's `index_to_name.json` as a map from class index to label; null without
 * that file. It may be `{"0": "cat"}`, `{"0": ["n0212", "cat"]}`, `{"object_type_names": ["cat"]}`
 * or the other way round, `{"cat": 0}`.
 */
export function loadLabelMapping(modelDir: string): Record<string, string> | null {
  return readLabelMapping(join(modelDir, LABEL_FILE));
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
  if (isReversed(entries)) return turnedRound(entries, path);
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

/** Where names are numbers too, nothing shows which side is the class, unless the sides are equal. */
function isReversed(entries: [string, unknown][]): entries is [string, number][] {
  return (
    entries.every(([, index]) => Number.isInteger(index) && Number(index) >= 0) &&
    (entries.some(([name]) => !/^\d+$/.test(name)) ||
      entries.every(([name, index]) => name === String(index)))
  );
}

function turnedRound(entries: [string, number][], path: string): Record<string, string> {
  const labels: Record<string, string> = {};
  for (const [name, index] of entries) {
    if (index in labels)
      throw new Error(`${path} gives the class ${index} to both "${labels[index]}" and "${name}"`);
    labels[index] = name;
  }
  return labels;
}

/** The labels of a model directory: its `index_to_name.json`, else the `id2label` of its `config.json`. */
export function ownLabels(modelDir: string): Record<string, unknown> {
  const labels =
    loadLabelMapping(modelDir) ?? readJsonObject(join(modelDir, CHECKPOINT_CONFIG)).id2label;
  return isRecord(labels) ? labels : {};
}

/**
 * Each class's label, from the file at `path`, or else the model's own. Warns of what does not fit.
 *
 * @param classes As for `numberLabels`.
 */
export function labelsByClass(
  modelDir: string,
  classes: number | string | undefined,
  path = [join(modelDir, LABEL_FILE)].find(isFile),
): Map<number, string> {
  const entries = Object.entries((path ? readLabelMapping(path) : ownLabels(modelDir)) ?? {});
  if (!path && entries.length === 0) return new Map();
  const texts = entries.filter((entry): entry is [string, string] => typeof entry[1] === 'string');
  const { labels, remarks } = numberLabels(Object.fromEntries(texts), classes);
  const origin = path ? basename(path) : `The id2label of ${CHECKPOINT_CONFIG}`;
  for (const remark of remarks) console.warn(`${origin} ${remark}.`);
  return labels;
}

/**
 * Names a class: by `index_to_name.json`, else by the `id2label` of `config.json`, else by its number.
 *
 * @param scores The model's output that has a score for each class. With it, labels that start at 1 are moved
 *   to fit, and a gap or a wrong count is reported in the log.
 */
export function loadLabels(modelDir: string, scores?: TensorSpec): (index: number) => string {
  const classes = scores && classesOf(scores);
  const labels = labelsByClass(modelDir, classes);
  // Where the classes could not be counted, a missing label shows only when it is needed.
  let mayWarn = typeof classes !== 'number' && labels.size > 0;
  return (index) => {
    const label = labels.get(index);
    if (label === undefined && mayWarn) {
      mayWarn = false;
      console.warn(`The model's labels have none for class ${index}, so it is answered by number.`);
    }
    return label ?? String(index);
  };
}

/** Some image models end in `[batch, classes, 1, 1]`. */
function classesOf({ dims }: TensorSpec): number | string {
  return dims.length < 2 ? '' : (dims.slice(1).findLast((dim) => dim !== 1) ?? 1);
}

/**
 * Scores by label, in the order given. Of two classes with one name, the higher score is kept. It is a
 * Map, because an object would reorder labels that are numbers.
 */
export function scoresByLabel(
  scores: Iterable<{ index: number; score: number }>,
  labelOf: (index: number) => string,
): Map<string, number> {
  const best = new Map<string, number>();
  for (const { index, score } of scores) {
    const label = labelOf(index);
    best.set(label, Math.max(Math.fround(score), best.get(label) ?? -Infinity));
  }
  return best;
}
