// What a SOURCE argument is.

import { existsSync, readdirSync, statSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { archiveStem, extractModel } from '../models/archive/extract.js';
import { findHandlerFile, parseHandlerName } from '../../formats/model-dir/handler-name.js';
import { readManifest } from '../../formats/model-dir/manifest.js';
import { findOnnxFile, isOnnxFile } from '../../formats/model-dir/model-file.js';
import { lacksModuleWeights } from '../../inference/text/sentence-inspection.js';
import { scratchFolder } from '../models/archive/scratch.js';
import { fetchHubModel, NoOnnxWeights } from '../models/hub.js';
import { bundlesBelow, isVersion } from '../models/versions/versions.js';

export type Source = { name: string; handler?: string } & (
  | { kind: 'onnx'; id: string; dir: string }
  /** `location` is a folder or a hub id. */
  | { kind: 'checkpoint'; location: string }
  | { kind: 'module'; weights: string; modelFile?: string }
);

export class AlreadyOnnx extends Error {
  constructor(name: string) {
    super(
      `${name} is ONNX already; pack and dev take it as it is, and --project with --name makes a bundle of it`,
    );
  }
}

const CHECKPOINT_WEIGHTS = /^(model.*\.safetensors|pytorch_model.*\.bin)$/;

/** @param keepsHandler Whether an ONNX model with a handler of its own outranks a checkpoint beside it. */
export async function findSource(
  argument: string,
  modelFile: string | undefined,
  keepsHandler = false,
): Promise<Source> {
  if (modelFile !== undefined && !existsSync(modelFile))
    throw new Error(`The model file ${modelFile} does not exist`);
  if (!existsSync(argument)) return onHub(argument);
  const path = resolve(argument);
  if (statSync(path).isDirectory()) return inFolder(path, basename(path), keepsHandler);

  const stem = archiveStem(basename(path));
  if (stem !== undefined)
    return inFolder(await extractModel(path, scratchFolder()), stem, keepsHandler);
  if (isOnnxFile(path)) throw new AlreadyOnnx(argument);
  if (
    !modelFile &&
    CHECKPOINT_WEIGHTS.test(basename(path)) &&
    existsSync(join(dirname(path), 'config.json'))
  ) {
    return inFolder(dirname(path), basename(dirname(path)));
  }
  return {
    kind: 'module',
    name: basename(path).replace(/\.\w+$/, ''),
    weights: path,
    modelFile: modelFile && resolve(modelFile),
  };
}

async function onHub(argument: string): Promise<Source> {
  const id = argument.replace(/^hf:/, '');
  if (!/^\w[\w.-]*\/\w[\w.-]*$/.test(id) || /\.(pth?|bin|mar|safetensors)$/.test(id)) {
    throw new Error(
      `There is no file or folder ${argument}, and it is not a hub id of the form <org>/<name>`,
    );
  }
  try {
    const dir = await fetchHubModel(id);
    if (lacksModuleWeights(dir)) return { kind: 'checkpoint', name: basename(id), location: id };
    return { kind: 'onnx', name: basename(id), id, dir };
  } catch (error) {
    if (error instanceof NoOnnxWeights)
      return { kind: 'checkpoint', name: basename(id), location: id };
    throw error;
  }
}

function inFolder(dir: string, folderName: string, keepsHandler = false): Source {
  const model = readManifest(dir)?.model;
  const name = model?.modelName ?? folderName;
  const isOnnx = Boolean(findOnnxFile(dir)) || isOnnxFile(model?.serializedFile ?? '');
  if (
    keepsHandler &&
    isOnnx &&
    findHandlerFile(dir, parseHandlerName(model?.handler ?? 'handler').file)
  )
    throw new AlreadyOnnx(name);
  // An archive may keep its checkpoint in a folder.
  const location = [dir, ...readdirSync(dir).map((entry) => join(dir, entry))].find(
    (folder) =>
      existsSync(join(folder, 'config.json')) &&
      readdirSync(folder).some((file) => CHECKPOINT_WEIGHTS.test(file)),
  );
  if (location && !model?.modelFile)
    return { kind: 'checkpoint', name, location, handler: model?.handler };
  if (isOnnx || isVersion(dir)) throw new AlreadyOnnx(name);
  if (!model?.serializedFile) {
    if (readdirSync(dir).some(isOnnxFile) || bundlesBelow(dir).length > 0)
      throw new AlreadyOnnx(name);
    throw new Error(
      `${name} is not a checkpoint: expected config.json beside model.safetensors or pytorch_model.bin, or a manifest with a serializedFile`,
    );
  }
  const modelFile = model.modelFile && join(dir, model.modelFile);
  return {
    kind: 'module',
    name,
    weights: join(dir, model.serializedFile),
    modelFile,
    handler: model.handler,
  };
}
