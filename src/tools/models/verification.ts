// `verification.json`: what `export` compared, tied to the files and settings that it compared them with.

import { createHash } from 'node:crypto';
import { createReadStream, writeFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { taskOfHandler } from '../../../handlers/catalogue.js';
import { isFile } from '../../formats/model-dir/handler-name.js';
import { MODEL_MANIFEST } from '../../formats/model-dir/manifest.js';
import { readModelConfig } from '../../formats/model-dir/model-config.js';
import { isOnnxFile } from '../../formats/model-dir/model-file.js';
import { readOnnxOutline } from '../../formats/onnx-file/onnx-outline.js';
import { readJsonObject } from '../../formats/values/json-file.js';
import { isRecord } from '../../formats/values/record.js';
import { Contents } from './archive/contents.js';
import type { PreparedModel } from './prepare.js';

export const VERIFICATION_FILE = 'verification.json';
const FORMAT = 1;

export interface Findings {
  /** Only `verified` says that the worker's answers are Python's. */
  verdict: 'verified' | 'partly verified' | 'unverified';
  reference: string | null;
  /** A sentence for each stage. */
  compared: Record<string, string>;
  notes: string[];
  /** Where all the above is of the float32 model: how the one that was written compares. */
  quantized?: { type: string; compared: string };
}

/** Later releases must read this, so fields may be added but never changed. */
interface Verification extends Findings {
  format: number;
  handler: string;
  serializedFile: string;
  /** SHA-256 of the config's `handler:` section. */
  settings: string;
  /** SHA-256 by name. Null for a file that the handler would read, and that was not there. */
  files: Record<string, string | null>;
}

export async function writeVerification(model: PreparedModel, findings: Findings): Promise<void> {
  const files: Verification['files'] = {};
  for (const name of decidingFiles(model)) files[name] = await hashOfFile(join(model.dir, name));
  const record: Verification = { format: FORMAT, ...findings, ...choicesOf(model), files };
  writeFileSync(join(model.dir, VERIFICATION_FILE), `${JSON.stringify(record, null, 2)}\n`);
}

/**
 * What a model's record says, and which of the things that it is tied to have changed since.
 * Undefined if it has no record.
 */
export async function readVerification(
  model: PreparedModel,
): Promise<{ findings: Findings; changed: string[] } | undefined> {
  const path = join(model.dir, VERIFICATION_FILE);
  if (!isFile(path)) return undefined;
  const record = readJsonObject(path);
  if (Number(record.format) > FORMAT)
    throw new Error(`${VERIFICATION_FILE} was written by a later release of torchserve-node`);
  if (!isVerification(record)) throw new Error(`${VERIFICATION_FILE} is not as export writes it`);

  const now = choicesOf(model);
  const changed = [
    ...(now.handler === record.handler ? [] : ['the handler']),
    ...(now.serializedFile === record.serializedFile ? [] : ["the manifest's serializedFile"]),
    ...(now.settings === record.settings ? [] : ['the "handler:" settings']),
  ];
  const present = namesIn(model.dir);
  for (const [name, hash] of Object.entries(record.files)) {
    const own = present.includes(name) ? await hashOfFile(join(model.dir, name)) : null;
    if (own !== hash) changed.push(name);
  }
  return { findings: record, changed };
}

export function findingsText({ verdict, reference, compared, notes, quantized }: Findings): string {
  const heading = `${quantized ? `Before quantizing, ${verdict}` : verdict}${reference ? ` against ${reference}` : ''}`;
  return [
    heading.charAt(0).toUpperCase() + heading.slice(1),
    ...Object.entries(compared).map(([stage, text]) => `  ${`${stage}:`.padEnd(11)}${text}`),
    ...notes.map((note) => `  ${note}`),
    ...(quantized ? [`As ${quantized.type}: ${quantized.compared}`] : []),
  ].join('\n');
}

function isVerification(record: object): record is Verification {
  const { format, verdict, compared, notes, files } = record as Record<string, unknown>;
  return (
    format === FORMAT &&
    typeof verdict === 'string' &&
    Array.isArray(notes) &&
    [compared, files].every(isRecord)
  );
}

function choicesOf({
  dir,
  manifest,
  handler,
}: PreparedModel): Pick<Verification, 'handler' | 'serializedFile' | 'settings'> {
  const inOrder = (_: string, value: unknown): unknown =>
    isRecord(value)
      ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
      : value;
  const settings = JSON.stringify(readModelConfig(dir, manifest).handler ?? {}, inOrder);
  return {
    handler,
    serializedFile: manifest.model.serializedFile ?? '',
    settings: createHash('sha256').update(settings).digest('hex'),
  };
}

/** The graphs with their weights, what the handler reads, and the folders of a model's further modules. */
function decidingFiles({ dir, handler }: PreparedModel): string[] {
  const names = namesIn(dir);
  const graphs = names.filter(isOnnxFile).flatMap((graph) => {
    const { externalData } = readOnnxOutline(join(dir, graph));
    return [graph, ...externalData.map((data) => posix.join(posix.dirname(graph), data))];
  });
  const task = taskOfHandler(handler);
  const read = [...(task?.reads.companions ?? []), ...(task?.companions ?? [])];
  const below = names.filter((name) => name.includes('/') && name !== MODEL_MANIFEST);
  return [...new Set([...graphs, ...read, ...below])].sort();
}

function namesIn(dir: string): string[] {
  const contents = new Contents();
  contents.addFolder(dir);
  return contents.names;
}

async function hashOfFile(path: string): Promise<string | null> {
  if (!isFile(path)) return null;
  const hash = createHash('sha256');
  await pipeline(createReadStream(path), hash);
  return hash.digest('hex');
}
