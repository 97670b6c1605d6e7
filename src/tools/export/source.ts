// What a SOURCE argument is.

import { existsSync, readdirSync, statSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { BASE_TASK } from '../../../handlers/catalogue.js';
import type { Task } from '../../../handlers/task.js';
import { archiveStem, extractModel } from '../models/archive/extract.js';
import { findHandlerFile, parseHandlerName } from '../../formats/model-dir/handler-name.js';
import { readManifest } from '../../formats/model-dir/manifest.js';
import { findOnnxFile, isOnnxFile } from '../../formats/model-dir/model-file.js';
import { scratchFolder } from '../models/archive/scratch.js';
import { ADDRESS_FORM, parseAddress } from '../models/hub/address.js';
import { bundlesBelow, isVersion } from '../models/versions/versions.js';
import type { HubCheckpoint } from './hub-checkpoint.js';
import { checkModelKind } from './model-kind.js';

export type Source = {
  name: string;
  handler?: string;
  /** The folder or the unpacked archive that was named, whose manifest, config and labels are kept. */
  home?: string;
  /** For a hub model that has PyTorch weights. Its folder is empty until it is fetched. */
  hub?: HubCheckpoint;
} & (
  | { kind: 'onnx'; dir: string }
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
  const address = parseAddress(argument);
  if (!address || /\.(pth?|bin|mar|safetensors)$/.test(address.id)) {
    throw new Error(
      `There is no file or folder ${argument}, and it is not a hub id of the form ${ADDRESS_FORM}`,
    );
  }
  const { findHubSource } = await import('./hub-source.js');
  return { name: basename(address.id), ...(await findHubSource(address, task, graph)) };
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
