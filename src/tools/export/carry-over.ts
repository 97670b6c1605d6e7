// What a source's archive or folder says about serving it: its name, version, config and labels.

import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { dump } from 'js-yaml';
import type { Task } from '../../../handlers/task.js';
import { CONFIG_FILES, LABEL_FILES } from '../../formats/model-dir/companions.js';
import { isFile } from '../../formats/model-dir/handler-name.js';
import { readManifest, type ManifestModel } from '../../formats/model-dir/manifest.js';
import { readModelConfigFile, type ModelConfig } from '../../formats/model-dir/model-config.js';
import { decodeText } from '../../formats/values/text.js';
import { usableName } from '../models/plan.js';
import { withHandlerKeys, withKeys, withoutKey } from './config-text.js';
import type { Source } from './source.js';

const WORKERS = { minWorkers: 1, maxWorkers: 1 };
export const ONE_WORKER_NOTE = '# One worker uses all the cores.\n';
/** With these the frontend would start the worker through torchrun, or on several devices. */
export const FOR_TORCHRUN = ['parallelType', 'parallelLevel', 'torchrun'];
export const FOR_PYTORCH = ['pt2', 'micro_batching'];
const KEPT_IN_MANIFEST = ['modelVersion', 'description', 'envelope'];

export interface OwnConfig {
  text: string;
  values: ModelConfig;
}

/** An archive may keep its checkpoint or its weights in a folder, and the rest at its top. */
function foldersOf(source: Source): string[] {
  const inner =
    source.kind === 'module'
      ? dirname(source.weights)
      : source.kind === 'checkpoint' && source.home
        ? source.location
        : undefined;
  return [source.home, inner].flatMap((dir) => dir ?? []);
}

/** Read before the export, so that a broken one costs no waiting. */
export function readOwnConfig(source: Source): OwnConfig | undefined {
  if (!source.home) return undefined;
  const named = readManifest(source.home)?.model.configFile;
  if (named && !isFile(join(source.home, named)))
    throw new Error(`The manifest of ${source.name} names ${named}, which is not there`);
  const path = named
    ? join(source.home, named)
    : foldersOf(source)
        .flatMap((dir) => CONFIG_FILES.map((name) => join(dir, name)))
        .find(isFile);
  if (!path) return undefined;
  const values = readModelConfigFile(path);
  return { values, text: decodeText(readFileSync(path)) ?? '' };
}

/** The source's own config, with what it leaves open taken from `usual`. */
export function configText(usual: Task['config'], own: OwnConfig | undefined): string {
  if (!own) return `${ONE_WORKER_NOTE}${dump({ ...WORKERS, ...usual })}`;
  const has = (key: string): boolean => key in own.values;
  let { text } = own;
  for (const key of FOR_TORCHRUN.filter(has)) {
    console.error(`warning: ${key} in the model config is for PyTorch, and is kept as a comment`);
    text = withoutKey(text, key);
  }
  for (const key of FOR_PYTORCH.filter(has))
    console.error(`warning: ${key} in the model config is for PyTorch, and has no effect here`);
  const isOpen = ([key]: [string, unknown]): boolean => !(key in (own.values.handler ?? {}));
  if (has('handler'))
    text = withHandlerKeys(
      text,
      Object.fromEntries(Object.entries(usual.handler ?? {}).filter(isOpen)),
    );
  const defaults = { ...(Object.keys(WORKERS).some(has) ? {} : WORKERS), ...usual };
  return withKeys(text, Object.fromEntries(Object.entries(defaults).filter(([key]) => !has(key))));
}

export function labelsOf(source: Source): string | undefined {
  return foldersOf(source)
    .flatMap((dir) => LABEL_FILES.map((name) => join(dir, name)))
    .find(isFile);
}

export function identityOf(source: Source): ManifestModel & { modelName: string } {
  const own = (source.home && readManifest(source.home)?.model) ?? {};
  const kept = Object.entries(own).filter(([key]) => KEPT_IN_MANIFEST.includes(key));
  return { modelName: usableName(source.name), modelVersion: '1.0', ...Object.fromEntries(kept) };
}
