import { existsSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { MODEL_MANIFEST, readManifest, type Manifest } from '../../formats/model-dir/manifest.js';
import { scratchFolder } from './archive/scratch.js';
import { warnOfOutrankedHandler } from './choose-handler.js';
import { locateModel, type LocatedModel } from './locate.js';
import { planModel, usualConfigFile } from './plan.js';

/** A folder that a worker can load. */
export interface PreparedModel {
  dir: string;
  name: string;
  handler: string;
  manifest: Manifest;
}

/**
 * A model whose manifest is missing or incomplete gets the one that `pack` would write. That goes in
 * a folder of links, so that the model's own folder is not touched.
 */
export async function prepareModel(model: string, handler?: string): Promise<PreparedModel> {
  return prepareLocated(await locateModel(model), handler);
}

export function prepareLocated(source: LocatedModel, handler?: string): PreparedModel {
  const own = source.onnxFile ? null : readManifest(source.dir);
  const isRenumbered = source.version !== undefined && source.version !== own?.model.modelVersion;
  const lacksConfig = !own?.model.configFile && usualConfigFile(source.dir) !== undefined;
  if (own?.model.handler && handler === undefined && !isRenumbered && !lacksConfig) {
    warnOfOutrankedHandler(source.dir, own.model.handler);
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
