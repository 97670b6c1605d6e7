// What a SOURCE argument is.

import { existsSync, readdirSync, statSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { BASE_TASK } from '../../../handlers/catalogue.js';
import type { Task } from '../../../handlers/task.js';
import { CHECKPOINT_CONFIG } from '../../formats/model-dir/companions.js';
import { archiveStem, extractModel } from '../models/archive/extract.js';
import { findHandlerFile, parseHandlerName } from '../../formats/model-dir/handler-name.js';
import { readManifest } from '../../formats/model-dir/manifest.js';
import { findOnnxFile, isOnnxFile } from '../../formats/model-dir/model-file.js';
import { lacksModuleWeights } from '../../inference/text/sentence-inspection.js';
import { scratchFolder } from '../models/archive/scratch.js';
import {
  fetchHubFiles,
  fetchHubModel,
  hasCheckpoint,
  MODEL_ID,
  NoOnnxWeights,
} from '../models/hub.js';
import { bundlesBelow, isVersion } from '../models/versions/versions.js';
import { checkModelKind, needsOwnGraph } from './model-kind.js';
import { getsPackedGraph, SENTENCE_MODULES } from './packed-models.js';

export type Source = {
  name: string;
  handler?: string;
  /** The folder or the unpacked archive that was named, whose manifest, config and labels are kept. */
  home?: string;
} & (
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

export interface SourceOptions {
  modelFile?: string;
  task?: Task;
  graph?: string;
  /** A bundle's own handler, which may serve any ONNX model. */
  handler?: string;
}

/**
 * Refuses a checkpoint whose config shows that no built-in serves it, before its weights are fetched.
 *
 * @param keepsHandler Whether an ONNX model with a handler of its own outranks a checkpoint beside it.
 */
export async function findSource(
  argument: string,
  options: SourceOptions,
  keepsHandler = false,
): Promise<Source> {
  const source = await locate(argument, options, keepsHandler);
  if (source.kind === 'checkpoint' && source.home)
    checkModelKind(source.name, source.location, options.task);
  return source;
}

async function locate(
  argument: string,
  { modelFile, task, graph, handler }: SourceOptions,
  keepsHandler: boolean,
): Promise<Source> {
  if (modelFile !== undefined && !existsSync(modelFile))
    throw new Error(`The model file ${modelFile} does not exist`);
  if (!existsSync(argument))
    return onHub(argument, handler === undefined ? task : BASE_TASK, graph);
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

async function onHub(argument: string, task: Task | undefined, graph?: string): Promise<Source> {
  const id = argument.replace(/^hf:/, '');
  if (!MODEL_ID.test(id) || /\.(pth?|bin|mar|safetensors)$/.test(id)) {
    throw new Error(
      `There is no file or folder ${argument}, and it is not a hub id of the form <org>/<name>`,
    );
  }
  // Without a network there may still be a copy, and the next step says so if there is none.
  const described = await fetchHubFiles(id, [CHECKPOINT_CONFIG, SENTENCE_MODULES]).catch(
    () => undefined,
  );
  if (described && task !== BASE_TASK) checkModelKind(id, described, task);
  if (described && needsOwnGraph(described, task)) {
    if (await hasCheckpoint(id)) return { kind: 'checkpoint', name: basename(id), location: id };
    throw new Error(
      `${id} has no PyTorch weights, and such a model is exported only from those. Name the checkpoint that it was made from, or serve its tensors with --task ${BASE_TASK.handler}.`,
    );
  }
  // The hub's own ONNX weights would copy their cache at every step.
  if (described && (graph || getsPackedGraph(described, task)) && (await hasCheckpoint(id)))
    return { kind: 'checkpoint', name: basename(id), location: id };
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
    return { kind: 'checkpoint', name, location, handler: model?.handler, home: dir };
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
    home: dir,
  };
}
