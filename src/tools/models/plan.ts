// From a MODEL argument, `torch-model-archiver`'s flags, or both, to a manifest and its files.

import { basename, dirname, join, posix } from 'node:path';
import { Contents } from './archive/contents.js';
import { isFile, parseHandlerName } from '../../formats/model-dir/handler-name.js';
import {
  MODEL_MANIFEST,
  readManifest,
  RUNTIME_FOLDER,
  type Manifest,
  type ManifestModel,
} from '../../formats/model-dir/manifest.js';
import {
  ENCODER_FILE,
  findOnnxFile,
  isOnnxFile,
  isPyTorchFile,
  notOnnxMessage,
} from '../../formats/model-dir/model-file.js';
import { readOnnxOutline } from '../../formats/onnx-file/onnx-outline.js';
import { chooseHandler } from './choose-handler.js';
import { companionFiles } from '../../../handlers/catalogue.js';
import { CONFIG_FILES } from '../../formats/model-dir/companions.js';
import { howToName } from '../../formats/model-dir/ignored-config.js';
import { sentenceModuleFiles } from '../../formats/model-dir/sentence-modules.js';
import { addExtraFiles } from './extra-files.js';
import type { LocatedModel } from './locate.js';
import { needsEncoder } from './needs-encoder.js';
import { leaveOutProjectFiles } from './project-files.js';
import { isZippedVersion } from './versions/versions.js';

/** Paths are relative to the working directory. Each outranks what the MODEL says. */
export interface ModelFlags {
  modelName?: string;
  version?: string;
  handler?: string;
  serializedFile?: string;
  configFile?: string;
  extraFiles?: string;
}

export interface ModelPlan {
  manifest: Manifest & { model: { modelName: string; handler: string } };
  /** Without the manifest. */
  contents: Contents;
  /** The tests, lock files and the like that lie in the model's folder. */
  leftOut: string[];
}

export function planModel(source: LocatedModel | undefined, flags: ModelFlags): ModelPlan {
  const contents = new Contents();
  const existing = source && !source.onnxFile ? readManifest(source.dir) : null;
  const model: ManifestModel = { ...existing?.model };
  if (source) addSource(source, model, contents);
  if (existing && !existing.model.configFile && model.configFile && !flags.configFile) {
    console.error(
      `warning: the manifest does not name ${model.configFile}. It is used here, but TorchServe would ignore it. ${howToName(model.configFile)}`,
    );
  }

  for (const key of ['serializedFile', 'configFile'] as const) {
    const path = flags[key];
    if (path === undefined) continue;
    if (!isFile(path)) throw new Error(`The file ${path} does not exist`);
    contents.replace((model[key] = basename(path)), { path });
  }
  if (model.serializedFile && isPyTorchFile(model.serializedFile))
    throw new Error(notOnnxMessage(model.serializedFile));
  const handler = chooseHandler(source, model, flags.handler, contents);
  const leftOut = leaveOutProjectFiles(contents, [
    parseHandlerName(handler).file,
    ...namedFiles(model),
  ]);
  if (flags.extraFiles) addExtraFiles(contents, flags.extraFiles);
  addEncoder(model, contents);
  addExternalData(contents);

  const modelName = flags.modelName ?? model.modelName ?? usableName(source?.name ?? '');
  checkName(modelName, 'model');
  const modelVersion = flags.version ?? source?.version ?? model.modelVersion ?? '1.0';
  if (modelVersion === '') throw new Error('The version must not be empty');
  return {
    manifest: {
      runtime: 'python',
      ...existing,
      model: { ...model, modelName, handler, modelVersion },
    },
    contents,
    leftOut: leftOut.filter((name) => !contents.pathOf(name)),
  };
}

function addSource(
  { dir, onnxFile }: LocatedModel,
  model: ManifestModel,
  contents: Contents,
): void {
  model.serializedFile ??= onnxFile ?? findOnnxFile(dir);
  model.configFile ||= usualConfigFile(dir);
  if (!onnxFile) {
    contents.addFolder(dir, '', (name) => isForeign(dir, name));
  }
  const named = namedFiles(model);
  for (const name of [...named, ...companionFiles(), ...sentenceModuleFiles(dir)]) {
    if (isFile(join(dir, name))) contents.add(posix.normalize(name), { path: join(dir, name) });
    else if (named.includes(name))
      throw new Error(`The manifest names ${name}, which is not in ${dir}`);
  }
}

/** The config of a model whose manifest, if it has one, names none. */
export function usualConfigFile(dir: string): string | undefined {
  return CONFIG_FILES.find((name) => isFile(join(dir, name)));
}

function namedFiles({ serializedFile, configFile }: ManifestModel): string[] {
  return [serializedFile, configFile].flatMap((name) => name ?? []);
}

/** What lies in a model's folder without being part of it: secrets, packages, and what packing and serving leave behind. */
function isForeign(dir: string, name: string): boolean {
  if (/(^|\/)(\.|node_modules$|key_file\.json$)|^MAR-INF$|\.(mar|war)$|^[^/]*\.tar\.gz$/.test(name))
    return true;
  if (name === RUNTIME_FOLDER || isZippedVersion(join(dir, name))) return true;
  return [MODEL_MANIFEST, 'ts_log.log'].some((sign) => isFile(join(dir, name, sign)));
}

/** An encoder-decoder is two files, and the manifest names the decoder. */
function addEncoder({ serializedFile = '' }: ManifestModel, contents: Contents): void {
  const decoder = contents.pathOf(serializedFile);
  if (!decoder) return;
  const path = join(dirname(decoder), ENCODER_FILE);
  if (isFile(path) && needsEncoder(decoder))
    contents.add(posix.join(posix.dirname(serializedFile), ENCODER_FILE), { path });
}

function addExternalData(contents: Contents): void {
  for (const name of contents.names.filter(isOnnxFile)) {
    const path = contents.pathOf(name) ?? name;
    for (const location of readOnnxOutline(path).externalData) {
      const dataName = posix.join(posix.dirname(name), location);
      const dataPath = join(dirname(path), location);
      if (isFile(dataPath)) contents.add(dataName, { path: dataPath });
      else if (!contents.pathOf(dataName))
        throw new Error(`${path} keeps its weights in ${location}, which is not beside it`);
    }
  }
}

/** The frontend's rule for names. */
export function checkName(name: string, of: 'model' | 'workflow'): void {
  if (/^[A-Za-z0-9][\w.-]*$/.test(name)) return;
  throw new Error(
    `The ${of} name "${name}" must start with a letter or digit, and hold only those and _ - .`,
  );
}

export function usableName(fileName: string): string {
  return fileName.replace(/^[^A-Za-z0-9]+/, '').replace(/[^\w.-]+/g, '-') || 'model';
}
