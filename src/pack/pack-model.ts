import { resolve } from 'node:path';
import { MODEL_MANIFEST } from '../archive/manifest.js';
import { readModelConfigFile } from '../archive/model-config.js';
import { checkTarget, writeArchive, type ArchiveFormat } from '../archive/write.js';
import { locateModel } from '../models/locate.js';
import { planModel, type ModelFlags, type ModelPlan } from '../models/plan.js';
import { addLauncher, bundleInPlace, provenance } from './node-parts.js';

export const ARCHIVE_FORMATS = {
  default: ['zip', '.mar'],
  'zip-store': ['zip', '.mar'],
  tgz: ['tgz', '.tar.gz'],
  'no-archive': ['folder', ''],
} as const satisfies Record<string, readonly [ArchiveFormat, string]>;

export interface PackOptions extends ModelFlags {
  exportPath: string;
  archiveFormat: keyof typeof ARCHIVE_FORMATS;
  runtime?: string;
  force?: boolean;
}

/** Returns the path of the archive. */
export async function packModel(model: string | undefined, options: PackOptions): Promise<string> {
  const plan = planModel(model === undefined ? undefined : await locateModel(model), options);
  const { contents, manifest } = plan;
  const [format, suffix] = ARCHIVE_FORMATS[options.archiveFormat];
  const target = resolve(options.exportPath, manifest.model.modelName + suffix);
  checkTarget(target, options.force ?? false);
  checkLoadable(plan);

  const handler = await bundleInPlace(contents, manifest.model.handler);
  addLauncher(contents);
  // What is left of a Python model would make the frontend run pip.
  const packed = { ...manifest.model, handler, modelFile: undefined, requirementsFile: undefined };
  const text = JSON.stringify(
    { ...manifest, ...provenance('0.12.0'), runtime: options.runtime ?? 'python', model: packed },
    null,
    2,
  );
  contents.replace(MODEL_MANIFEST, { text });

  console.error(`Packing ${contents.names.length} files, with the handler ${handler}`);
  await writeArchive(contents, target, format);
  return target;
}

/** Finds now what the frontend would later report only as "Failed to start workers". */
function checkLoadable({ manifest: { model }, contents }: ModelPlan): void {
  const config = model.configFile && contents.pathOf(model.configFile);
  if (config) readModelConfigFile(config);
  if (model.modelName.includes('__')) {
    console.error(
      `warning: the worker takes a model with "__" in its name for a workflow's node, and will not stream from it`,
    );
  }
}
