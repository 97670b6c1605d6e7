// Finding things in a model repository: <repository>/<model>/<version>/<file>.

import { existsSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { isFile } from '../../formats/model-dir/handler-name.js';
import { CONFIG_FILE } from './pbtxt/config-read.js';
import type { TritonConfig } from './pbtxt/config-schema.js';

export const ONNX_FILE = 'model.onnx';
/** Triton needs a version's folder even if it is empty, and git and object stores would drop it. */
export const KEEP_FILE = '.keep';

export function isFolder(path: string): boolean {
  try {
    return statSync(path).isDirectory();
  } catch {
    return false;
  }
}

function foldersIn(dir: string): string[] {
  return isFolder(dir) ? readdirSync(dir).filter((name) => isFolder(join(dir, name))) : [];
}

/** From lowest to highest. Triton ignores a folder whose name is no number, or has a leading zero. */
export function versionsOf(modelDir: string): number[] {
  return foldersIn(modelDir)
    .filter((name) => /^(0|[1-9]\d*)$/.test(name))
    .map(Number)
    .sort((a, b) => a - b);
}

/** Those of `versions` that the config's policy serves. */
export function servedVersions(
  { version_policy: policy }: TritonConfig,
  versions: number[],
): number[] {
  if (policy?.all) return versions;
  if (policy?.specific)
    return versions.filter((version) => policy.specific?.versions?.includes(version));
  return versions.slice(-(policy?.latest?.num_versions || 1));
}

const FILE_BACKENDS = Object.entries({
  'model.savedmodel': 'tensorflow',
  'model.graphdef': 'tensorflow',
  'model.plan': 'tensorrt',
  [ONNX_FILE]: 'onnxruntime',
  'model.xml': 'openvino',
  'model.pt': 'pytorch',
  'model.py': 'python',
});

/** Where no config names a backend, Triton goes by the file in the first version's folder. */
export function backendOfFiles(modelDir: string): string | undefined {
  const [first] = versionsOf(modelDir);
  if (first === undefined) return undefined;
  return FILE_BACKENDS.find(([file]) => existsSync(join(modelDir, String(first), file)))?.[1];
}

export function isModelFolder(dir: string): boolean {
  return isFile(join(dir, CONFIG_FILE)) || versionsOf(dir).length > 0;
}

export function modelsIn(repository: string): string[] {
  return foldersIn(repository)
    .filter((name) => isModelFolder(join(repository, name)))
    .sort();
}

/** A model of several files may be a folder in its file's place. */
export function onnxPathOf(modelDir: string, config: TritonConfig, version: number): string {
  const path = join(modelDir, String(version), config.default_model_filename || ONNX_FILE);
  return isFolder(path) ? join(path, ONNX_FILE) : path;
}
