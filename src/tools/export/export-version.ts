import { existsSync, renameSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { writeArchive } from '../models/archive/write.js';
import { fittingTask } from '../models/fitting-task.js';
import type { PreparedModel } from '../models/prepare.js';
import { isFolder, listVersions } from '../models/versions/versions.js';
import { clearLeftovers } from '../../formats/files/owned-folders.js';
import { checkVersionIsFree, claimVersion } from './claim-version.js';
import { buildModel, type ExportOptions } from './export-model.js';
import { AlreadyOnnx, findSource } from './source.js';
import { checkTaskFits } from './tasks.js';
import { withTokenizer } from './tokenizer-source.js';
import { versionFiles } from './version-files.js';

export interface VersionOptions extends ExportOptions {
  /** This and `name` are each one folder's name. */
  project: string;
  name: string;
  modelVersion?: bigint;
  remote?: boolean;
  zip?: boolean;
  handler?: string;
}

/** Lays a MODEL out as `pack` would, so that it needs nothing outside its folder. */
type Packer = (model: string, handler: string | undefined) => Promise<PreparedModel>;

/** Adds a version to a bundle, where it appears only once it is whole. Returns a report. */
export async function exportVersion(
  argument: string,
  options: VersionOptions,
  asPacked: Packer,
): Promise<string> {
  const home = resolve(options.out, options.project, options.name);
  const nearest = nearestFolder(home);
  checkVersionIsFree(home, options.modelVersion);
  // A killed export worked in whichever of these was the nearest then.
  for (let dir = nearest; dir !== dirname(dir); dir = dirname(dir)) clearLeftovers(dir);
  const { model, handler, converted, comparison } = await asOnnx(argument, nearest, options);
  const packed = await asPacked(model, options.handler ?? handler);
  const filesOf = versionFiles(packed, options.name, options.remote ?? false);
  if (handler) {
    const graph = join(packed.dir, packed.manifest.model.serializedFile ?? '');
    const fitting = fittingTask(graph, join(packed.dir, 'config.json')).handler;
    checkTaskFits(`The weights of ${argument}`, fitting, handler);
  }

  const { version, workspace } = claimVersion(home, options.modelVersion);
  const [partial, target] = [join(workspace, 'version'), join(home, version)];
  await writeArchive(filesOf(version), partial, options.zip ? 'zip' : 'folder');
  const path = options.zip ? `${target}.zip` : target;
  renameSync(partial, path);

  if (converted && packed.handler !== converted)
    console.error(
      `warning: the model was checked with ${converted}, and not with ${packed.handler}`,
    );
  const latest = listVersions(home)[0]?.number ?? 0n;
  if (latest > BigInt(version))
    console.error(`warning: the latest version of ${home} is still ${latest}`);
  return `Wrote ${path}, with the handler ${packed.handler}\n${comparison}`;
}

async function asOnnx(
  argument: string,
  parent: string,
  options: VersionOptions,
): Promise<{ model: string; handler?: string; converted?: string; comparison: string }> {
  try {
    const source = await findSource(argument, options, true);
    const { dir, handler, comparison } = await buildModel(source, parent, options);
    return { model: dir, converted: handler, comparison };
  } catch (error) {
    if (!(error instanceof AlreadyOnnx)) throw error;
  }
  if (options.quantize || options.inputShape || options.modelFile) {
    throw new Error(
      `${argument} is ONNX already, and is copied as it is. Give --quantize, --input-shape and --model-file with its source.`,
    );
  }
  if (options.graph)
    throw new Error(
      `${argument} is ONNX already, and keeps its graph. Give --graph with its source.`,
    );
  if (options.samples)
    throw new Error(
      `${argument} is ONNX already, so there is no source to prove it against. Give --samples with its source.`,
    );
  return {
    model: options.tokenizer ? await withTokenizer(argument, options.tokenizer) : argument,
    handler: options.task?.handler,
    comparison: 'Its ONNX weights are unchanged, so there is no difference to report',
  };
}

/** Where to work: on the bundle's own disk, without making folders that a failure would leave. */
function nearestFolder(path: string): string {
  if (isFolder(path)) return path;
  if (existsSync(path)) throw new Error(`${path} is a file, and the bundle needs a folder there`);
  return nearestFolder(dirname(path));
}
