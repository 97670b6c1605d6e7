import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { taskOfHandler } from '../../../handlers/catalogue.js';
import { parseHandlerName } from '../../formats/model-dir/handler-name.js';
import { ignoredConfigFiles, ignoredKeys } from '../../formats/model-dir/ignored-config.js';
import { MODEL_MANIFEST, type Manifest } from '../../formats/model-dir/manifest.js';
import { readModelConfigFile, type ModelConfig } from '../../formats/model-dir/model-config.js';
import { isOnnxFile } from '../../formats/model-dir/model-file.js';
import { scratchFolder } from '../models/archive/scratch.js';
import { checkTarget, writeArchive, type ArchiveFormat } from '../models/archive/write.js';
import { decodeText } from '../../formats/values/text.js';
import { locateModel } from '../models/locate.js';
import { planModel, type ModelFlags, type ModelPlan } from '../models/plan.js';
import type { PreparedModel } from '../models/prepare.js';
import { leftOutMessage } from '../models/project-files.js';
import { addLauncher, bundleInPlace, provenance } from './node-parts.js';
import { refuseUnsupported } from './refuse-unsupported.js';
import { addRuntime, type RuntimeSource } from './runtime.js';

export const ARCHIVE_FORMATS = {
  default: ['zip', '.mar'],
  'zip-store': ['zip', '.mar'],
  tgz: ['tgz', '.tar.gz'],
  'no-archive': ['folder', ''],
} as const satisfies Record<string, readonly [ArchiveFormat, string]>;

export interface PackOptions extends ModelFlags, RuntimeSource {
  standalone?: boolean;
  exportPath: string;
  archiveFormat: keyof typeof ARCHIVE_FORMATS;
  runtime?: string;
  force?: boolean;
}

/** Returns the path of the archive. */
export async function packModel(model: string | undefined, options: PackOptions): Promise<string> {
  const plan = planModel(model === undefined ? undefined : await locateModel(model), options);
  const [format, suffix] = ARCHIVE_FORMATS[options.archiveFormat];
  const target = resolve(options.exportPath, plan.manifest.model.modelName + suffix);
  checkTarget(target, options.force ?? false);
  const { handler, config } = await complete(plan, options.runtime);
  await warnOfIgnoredConfig(plan, handler, config);
  if (options.standalone) addRuntime(plan.contents, handler, options);

  if (plan.leftOut.length > 0) console.error(leftOutMessage(plan.leftOut));
  console.error(`Packing ${plan.contents.names.length} files, with the handler ${handler}`);
  await writeArchive(plan.contents, target, format);
  return target;
}

/** A temporary folder with just what the archive would hold. */
export async function asPacked(model: string, handler: string | undefined): Promise<PreparedModel> {
  const plan = planModel(await locateModel(model), { handler });
  const dir = scratchFolder();
  const { handler: packed, manifest } = await complete(plan);
  plan.contents.writeFolder(dir, 'link');
  return { dir, name: plan.manifest.model.modelName, handler: packed, manifest };
}

async function complete(
  plan: ModelPlan,
  runtime = 'python',
): Promise<{ handler: string; manifest: Manifest; config: ModelConfig }> {
  const config = configOf(plan);
  makeLoadable(plan, config);
  const handler = await bundleInPlace(plan.contents, plan.manifest.model.handler);
  await refuseUnsupported(plan.contents, handler, config);
  addLauncher(plan.contents);
  // What is left of a Python model would make the frontend run pip.
  const model = {
    ...plan.manifest.model,
    handler,
    modelFile: undefined,
    requirementsFile: undefined,
  };
  const manifest = { ...plan.manifest, ...provenance('0.12.0'), runtime, model };
  plan.contents.replace(MODEL_MANIFEST, { text: JSON.stringify(manifest, null, 2) });
  return { handler, manifest, config };
}

function configOf({ manifest: { model }, contents }: ModelPlan): ModelConfig {
  const path = model.configFile && contents.pathOf(model.configFile);
  return path ? readModelConfigFile(path) : {};
}

/** Where a model is loaded, its worker says this. */
async function warnOfIgnoredConfig(
  { manifest, contents }: ModelPlan,
  handler: string,
  config: ModelConfig,
): Promise<void> {
  const { configFile } = manifest.model;
  const code = contents.textOf(parseHandlerName(handler).file);
  const warnings = [
    ...ignoredConfigFiles(configFile, (name) => contents.names.includes(name)),
    ...(await ignoredKeys(
      config,
      configFile ?? '',
      code === undefined ? {} : { code: () => code },
    )),
  ];
  for (const warning of warnings) console.error(`warning: ${warning}`);
}

/** Mends or refuses now what the frontend would later report only as "Failed to start workers". */
function makeLoadable({ manifest: { model }, contents }: ModelPlan, config: ModelConfig): void {
  const path = model.configFile && contents.pathOf(model.configFile);
  if (model.configFile && path) {
    // The frontend reads only UTF-8, and a config with no keys stops the whole server.
    const isEmpty = Object.keys(config).length === 0;
    const text = decodeText(readFileSync(path)) ?? '';
    contents.replace(model.configFile, { text: isEmpty ? '{}\n' : text });
  }
  const builtIn = taskOfHandler(model.handler);
  if (builtIn) {
    const onnx = model.serializedFile ?? contents.names.find(isOnnxFile) ?? '';
    if (!/\.(onnx|ort)$/i.test(onnx))
      throw new Error(`${model.handler} needs an ONNX model. Name it with --serialized-file.`);
    const { needs } = builtIn.reads;
    if (needs && !needs.oneOf.some((name) => contents.pathOf(name)))
      throw new Error(`${model.handler} needs ${needs.description}. Add it with --extra-files.`);
  }
  if (config.continuousBatching && config.minWorkers !== 1) {
    console.error(
      'warning: TorchServe stalls if a model with continuousBatching has several workers, and without minWorkers it starts one for each core. Set minWorkers and maxWorkers to 1.',
    );
  }
  if (model.modelName.includes('__')) {
    console.error(
      `warning: the worker takes a model with "__" in its name for a workflow's node, and will not stream from it`,
    );
  }
}
