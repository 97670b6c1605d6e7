// `triton ensemble`: chains models of a repository.

import { join } from 'node:path';
import { Contents } from '../models/archive/contents.js';
import { isFile } from '../../formats/model-dir/handler-name.js';
import { CONFIG_FILE, readConfig } from './pbtxt/config-read.js';
import { formatConfig } from './pbtxt/config-write.js';
import { wireEnsemble, type Step, type WiringOptions } from './ensemble-wiring.js';
import { completeConfig } from './onnx-config.js';
import { existingConfig, publish } from './publish.js';
import {
  isFolder,
  isModelFolder,
  KEEP_FILE,
  modelsIn,
  onnxPathOf,
  servedVersions,
  versionsOf,
} from './repository.js';
import { readSignature } from './signature.js';

export interface EnsembleOptions extends WiringOptions {
  name: string;
  force?: boolean;
}

export async function writeEnsemble(
  repository: string,
  stepNames: string[],
  options: EnsembleOptions,
): Promise<string> {
  if (!isFolder(repository)) throw new Error(`There is no folder ${repository}`);
  const { name, force } = options;
  const modelDir = join(repository, name);
  const steps: Step[] = [];
  for (const stepName of stepNames)
    steps.push(await readStep(repository, stepName.replace(/\/+$/, '')));
  if (steps.some((step) => leadsTo(repository, step.name, name)))
    throw new Error(`${name} would be one of its own steps. Choose another --name.`);
  if (
    !existingConfig(modelDir, 'ensemble', force)?.config.platform &&
    isModelFolder(modelDir) &&
    !force
  )
    throw new Error(`${modelDir} already holds a model. Choose another --name.`);

  const config = { name, ...wireEnsemble(steps, options) };
  const files = new Contents();
  files.add(CONFIG_FILE, { text: formatConfig(config) });
  if (versionsOf(modelDir).length === 0) files.add(`1/${KEEP_FILE}`, { text: '' });
  publish(repository, [{ name, files }]);
  const [takes, gives] = [config.input, config.output].map((side) =>
    side?.map((tensor) => tensor.name).join(', '),
  );
  return `Wrote ${modelDir}, which takes ${takes} and gives ${gives}`;
}

async function readStep(repository: string, name: string): Promise<Step> {
  const models = modelsIn(repository);
  if (!models.includes(name))
    throw new Error(`${repository} has no model ${name}. It has: ${models.join(', ') || 'none'}.`);
  const dir = join(repository, name);
  const { config = {} } = readConfig(dir) ?? {};
  if (config.input && config.output) return { name, config };
  const onnxPath = onnxPathOf(dir, config, servedVersions(config, versionsOf(dir)).at(-1) ?? 1);
  if (!isFile(onnxPath))
    throw new Error(`The ${CONFIG_FILE} of ${dir} must list its inputs and outputs`);
  return { name, config: completeConfig(config, await readSignature(onnxPath)) };
}

/** Whether a model is `target`, or runs it through ensembles. */
function leadsTo(
  repository: string,
  name: string,
  target: string,
  seen = new Set<string>(),
): boolean {
  if (name === target) return true;
  if (seen.has(name)) return false;
  const steps = readConfig(join(repository, name))?.config.ensemble_scheduling?.step ?? [];
  return steps.some(({ model_name = '' }) =>
    leadsTo(repository, model_name, target, seen.add(name)),
  );
}
