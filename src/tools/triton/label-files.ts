// Triton's label files: one label a line, and a line's number is its class.

import { readFileSync } from 'node:fs';
import { isFile } from '../../formats/model-dir/handler-name.js';
import { readJsonFile } from '../../formats/values/json-file.js';
import { isRecord } from '../../formats/values/record.js';
import { decodeText } from '../../formats/values/text.js';
import { ownLabels, readLabelMapping } from '../../inference/onnx/labels.js';
import type { OnnxTensor } from './signature.js';

const MAX_CLASSES = 10_000_000;

/** A blank line is a class with no label, except at the end. */
export function readLabelLines(path: string): string[] {
  const text = decodeText(readFileSync(path));
  if (text === undefined) throw new Error(`The label file ${path} is not UTF-8 text`);
  const labels = text.split(/\r\n?|\n/).map((line) => line.trim());
  return labels.slice(0, labels.findLastIndex(Boolean) + 1);
}

/** The labels of each output that has some: from the `[OUTPUT=]FILE` flags, else the model's own. */
export function chooseLabels(
  outputs: OnnxTensor[],
  flags: string[],
  modelDir: string,
): Map<string, string[]> {
  const chosen = new Map<string, string[]>();
  if (flags.length === 0) {
    const labels = linesOf(ownLabels(modelDir), modelDir);
    const fitting = outputs.filter((output) => classesOf(output) === labels.length);
    if (fitting[0] && fitting.length === 1) chosen.set(fitting[0].name, labels);
    // A language model's config may hold one stand-in label.
    else if (labels.length > 1)
      console.error(
        `warning: the model's ${labels.length} labels are left out, since ${fitting.length} outputs have that many values a row. Name one with --labels OUTPUT=FILE.`,
      );
  }
  for (const flag of flags) {
    const named = outputs.find(({ name }) => flag.startsWith(`${name}=`));
    const path = named ? flag.slice(named.name.length + 1) : flag;
    const names = outputs.map(({ name }) => name).join(', ');
    if (!isFile(path))
      throw new Error(
        `The label file ${path} does not exist${path.includes('=') ? `. The outputs are ${names}.` : ''}`,
      );
    const labels = readLabels(path);
    if (labels.length === 0) throw new Error(`${path} holds no labels`);
    const fitting = outputs.filter(
      (output) => outputs.length === 1 || classesOf(output) === labels.length,
    );
    const output = named ?? (fitting.length === 1 ? fitting[0] : undefined);
    if (!output)
      throw new Error(
        `Say which output ${path} is for, as in --labels OUTPUT=${path}. The outputs are ${names}.`,
      );
    if (chosen.has(output.name))
      throw new Error(`The output ${output.name} is given two label files`);
    const classes = classesOf(output) ?? labels.length;
    if (labels.length > classes)
      throw new Error(
        `${path} holds ${labels.length} labels, and the output ${output.name} has ${classes} classes. Each line is a label, so there can be no header.`,
      );
    if (labels.length < classes)
      console.error(
        `warning: ${path} labels only ${labels.length} of the ${classes} classes of ${output.name}`,
      );
    chosen.set(output.name, labels);
  }
  return chosen;
}

/** Triton ranks all the values of a row together, whatever their shape. */
function classesOf({ dims }: OnnxTensor): number | undefined {
  const row = dims.length > 1 ? dims.slice(1) : dims;
  return row.includes(-1) ? undefined : row.reduce((size, dim) => size * dim, 1);
}

function readLabels(path: string): string[] {
  if (!/\.json$/i.test(path)) return readLabelLines(path);
  const json = readJsonFile(path);
  const listed = isRecord(json) ? json.id2label : json;
  return linesOf(
    Array.isArray(listed) || isRecord(listed) ? listed : (readLabelMapping(path) ?? {}),
    path,
  );
}

function linesOf(mapping: object, origin: string): string[] {
  const lines: string[] = [];
  for (const [index, label] of Object.entries(mapping)) {
    if (!/^\d+$/.test(index) || Number(index) >= MAX_CLASSES || typeof label !== 'string')
      throw new Error(
        `The labels of ${origin} must be texts by class number, and "${index}" is ${JSON.stringify(label)}`,
      );
    lines[Number(index)] = label.replace(/[\r\n]+/g, ' ');
  }
  return Array.from(lines, (line) => line ?? '');
}
