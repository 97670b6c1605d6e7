import { existsSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { MODEL_MANIFEST, readManifest, type Manifest } from '../../formats/model-dir/manifest.js';
import { scratchFolder } from './archive/scratch.js';
import { locateModel, type LocatedModel } from './locate.js';
import { planModel } from './plan.js';

/** A folder that a worker can load. */
export interface PreparedModel {
  dir: string;
  name: string;
  handler: string;
  manifest: Manifest;
}

/** A model that lacks a manifest gets one in a folder of links, so that its own folder is not touched. */
export async function prepareModel(model: string, handler?: string): Promise<PreparedModel> {
  return prepareLocated(await locateModel(model), handler);
}

export function prepareLocated(source: LocatedModel, handler?: string): PreparedModel {
  const own = source.onnxFile ? null : readManifest(source.dir);
  const isRenumbered = source.version !== undefined && source.version !== own?.model.modelVersion;
  if (own?.model.handler && handler === undefined && !isRenumbered) {
    return {
      dir: source.dir,
      name: own.model.modelName ?? source.name,
      handler: own.model.handler,
      manifest: own,
    };
  }
  return linkModel(source, handler);
}

/** A temporary folder of links to the model's files, with a complete manifest. */
export function linkModel(source: LocatedModel, handler?: string): PreparedModel {
  const { manifest, contents } = planModel(source, { handler });
  const dir = scratchFolder();
  contents.add(MODEL_MANIFEST, { text: JSON.stringify(manifest) });
  contents.writeFolder(dir, 'link');
  const packages = join(source.dir, 'node_modules');
  if (existsSync(packages)) symlinkSync(packages, join(dir, 'node_modules'));
  return { dir, name: manifest.model.modelName, handler: manifest.model.handler, manifest };
}
