// `triton import`: one version of a Triton ONNX model becomes a model directory for base_handler.

import { existsSync, readdirSync, realpathSync, renameSync } from 'node:fs';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { dump } from 'js-yaml';
import { Contents } from '../../models/archive/contents.js';
import { isFile } from '../../../formats/model-dir/handler-name.js';
import { MODEL_MANIFEST } from '../../../formats/model-dir/manifest.js';
import { scratchFolder } from '../../models/archive/scratch.js';
import { usableName } from '../../models/plan.js';
import { CONFIG_FILE, readConfig } from '../pbtxt/config-read.js';
import { backendOf, type TritonConfig } from '../pbtxt/config-schema.js';
import { makeFolder } from '../../../formats/files/make-folder.js';
import { lossesOf } from './import-losses.js';
import { modelConfigOf } from './import-settings.js';
import { readLabelLines } from '../label-files.js';
import { completeConfig, misfits } from '../onnx-config.js';
import { addOnnxFiles } from '../onnx-files.js';
import {
  backendOfFiles,
  isFolder,
  isModelFolder,
  modelsIn,
  ONNX_FILE,
  onnxPathOf,
  servedVersions,
  versionsOf,
} from '../repository.js';
import { readSignature } from '../signature.js';

export interface TritonImportOptions {
  out: string;
  name?: string;
  modelVersion?: number;
}

const MODEL_CONFIG_FILE = 'model-config.yaml';

/** The folder appears only once it is whole. Returns a report. */
export async function importModel(modelDir: string, options: TritonImportOptions): Promise<string> {
  checkIsModel(modelDir);
  const target = existsSync(options.out) ? realpathSync(options.out) : resolve(options.out);
  if (existsSync(target) && (!isFolder(target) || readdirSync(target).length > 0))
    throw new Error(`${options.out} is not an empty folder. Choose another --out.`);
  const { config: stated = {}, fields = [] } = readConfig(modelDir) ?? {};
  checkIsOnnx(modelDir, stated);
  const version = chooseVersion(modelDir, stated, options.modelVersion);
  const onnxPath = onnxPathOf(modelDir, stated, version);
  if (!isFile(onnxPath)) throw new Error(`There is no ${onnxPath}`);

  const files = new Contents();
  addOnnxFiles(files, onnxPath, ONNX_FILE);
  const signature = await readSignature(onnxPath);
  for (const reason of misfits(stated, signature))
    console.error(`warning: ${reason}. The model is served as it is.`);
  const config = completeConfig(stated, signature);
  if (config !== stated)
    console.error(
      `${modelDir} does not list its inputs and outputs, so its config is completed as Triton would`,
    );
  const losses = lossesOf(fields, config, signature);

  const labelFiles = new Map<string, string>();
  const used = files.names.map((name) => files.pathOf(name));
  for (const { name = '', label_filename: file } of config.output ?? []) {
    if (!file) continue;
    const path = resolve(modelDir, file);
    if (!isFile(path)) {
      losses.push(`the labels of ${name}: ${file} does not exist`);
      continue;
    }
    const own =
      labelFiles.size === 0 ? 'index_to_name.json' : `index_to_name.${labelFiles.size}.json`;
    const labels = [...readLabelLines(path).entries()].filter(([, label]) => label);
    files.add(own, { text: `${JSON.stringify(Object.fromEntries(labels), null, 2)}\n` });
    labelFiles.set(name, own);
    used.push(path);
  }
  losses.push(...filesLeft(modelDir, version, used));

  const settings = modelConfigOf(config, Object.fromEntries(labelFiles));
  const model = {
    modelName: options.name ?? usableName(config.name || basename(resolve(modelDir))),
    modelVersion: String(version),
    serializedFile: ONNX_FILE,
    handler: 'base_handler',
    configFile: MODEL_CONFIG_FILE,
  };
  files.add(MODEL_MANIFEST, { text: JSON.stringify({ runtime: 'python', model }, null, 2) });
  files.add(MODEL_CONFIG_FILE, { text: dump(settings) });
  makeFolder(dirname(target));
  const stage = join(scratchFolder(dirname(target), '.importing-'), 'model');
  files.writeFolder(stage, 'copy');
  renameSync(stage, target);

  const { batchSize, maxBatchDelay, minWorkers } = settings;
  return [
    `Wrote ${options.out}: ${model.modelName}, version ${version}, with batchSize ${batchSize}, maxBatchDelay ${maxBatchDelay} ms and ${minWorkers} worker(s)`,
    ...(losses.length > 0 ? ['Not carried over:', ...losses.map((loss) => `  - ${loss}`)] : []),
  ].join('\n');
}

function checkIsModel(dir: string): void {
  if (isModelFolder(dir)) return;
  if (!existsSync(dir)) throw new Error(`There is no folder ${dir}`);
  const models = modelsIn(dir);
  const parent = dirname(resolve(dir));
  const hint =
    models.length > 0
      ? `It is a repository, so name one of its models: ${models.join(', ')}.`
      : isModelFolder(parent)
        ? `Name ${parent} instead.`
        : `That is a folder with a ${CONFIG_FILE} or numbered versions.`;
  throw new Error(`${dir} is not a Triton model. ${hint}`);
}

function checkIsOnnx(modelDir: string, config: TritonConfig): void {
  const backend = backendOf(config) ?? backendOfFiles(modelDir) ?? 'onnxruntime';
  if (backend === 'onnxruntime') return;
  const steps = new Set(config.ensemble_scheduling?.step?.map((step) => step.model_name));
  throw new Error(
    backend === 'ensemble'
      ? `${modelDir} is an ensemble. Import each of its ONNX models: ${[...steps].join(', ')}.`
      : `${modelDir} is for the ${backend} backend, and only an ONNX model can be imported`,
  );
}

function chooseVersion(modelDir: string, config: TritonConfig, wanted: number | undefined): number {
  const versions = versionsOf(modelDir);
  if (versions.length === 0)
    throw new Error(`${modelDir} has no version folder, such as 1/${ONNX_FILE}`);
  const version = wanted ?? servedVersions(config, versions).at(-1);
  if (version !== undefined && versions.includes(version)) return version;
  const lacking = wanted === undefined ? 'version that its policy names' : `version ${wanted}`;
  throw new Error(
    `${modelDir} has no ${lacking}. Choose one of ${versions.join(', ')} with --model-version.`,
  );
}

/** The other versions, and what else lies in the model's folder or in this version's. */
function filesLeft(modelDir: string, version: number, used: (string | undefined)[]): string[] {
  const others = versionsOf(modelDir).filter((other) => other !== version);
  const skipped = [CONFIG_FILE, ...others.map(String)].map((name) => resolve(modelDir, name));
  const leftIn = (dir: string): string[] =>
    readdirSync(dir).flatMap((name) => {
      const path = join(dir, name);
      if (name.startsWith('.') || skipped.includes(path) || used.includes(path)) return [];
      return used.some((file) => file?.startsWith(`${path}/`))
        ? leftIn(path)
        : relative(modelDir, path);
    });
  return [
    ...(others.length > 0 ? [`the other versions: ${others.join(', ')}`] : []),
    ...leftIn(resolve(modelDir)).map((name) => `the file ${name}`),
  ];
}
