// How a sentence-transformers model makes a vector of a text, as its small files say.

import { posix } from 'node:path';
import type { SentenceModule } from '../../formats/model-dir/sentence-modules.js';
import { activationNamed, type Activation } from './activations.js';
import type { Files } from './model-files.js';
import { modulesOf } from './sentence-modules.js';

export const MODEL_CONFIG = 'config_sentence_transformers.json';
export const POOLED_OUTPUT = 'sentence_embedding';

/** Each mode's switch in an older config, in the order in which their vectors are joined. */
const SWITCHES = {
  cls: 'pooling_mode_cls_token',
  max: 'pooling_mode_max_tokens',
  mean: 'pooling_mode_mean_tokens',
  mean_sqrt_len_tokens: 'pooling_mode_mean_sqrt_len_tokens',
  weightedmean: 'pooling_mode_weightedmean_tokens',
  lasttoken: 'pooling_mode_lasttoken',
};
export type PoolingMode = keyof typeof SWITCHES;

export interface PoolingSettings {
  file: string;
  modes: PoolingMode[];
  /** The modes that it asks for, and that are not implemented. */
  unknown: string[];
  includesPrompt: boolean;
}

/** A step after the pooling. `weights` is a path. */
export type Layer =
  | { kind: 'Normalize' }
  | { kind: 'LayerNorm'; weights: string }
  | { kind: 'Dense'; weights: string; activation: Activation; isResidual: boolean };

export interface Chain {
  layers: Layer[];
  /** `why` is empty for a class that is not implemented. */
  leftOut: (SentenceModule & { why: string })[];
}

export function poolingSettings(files: Files): PoolingSettings {
  const folder = modulesOf(files).find(({ name }) => name === 'Pooling')?.path || '1_Pooling';
  const file = posix.join(folder, 'config.json');
  const config = files.json(file);
  const switched = Object.keys(config).filter((key) => /^pooling_mode_/.test(key) && config[key]);
  const known = Object.entries(SWITCHES);
  const asked = config.pooling_mode
    ? [config.pooling_mode]
        .flat()
        .map(String)
        .map((mode) => mode.toLowerCase())
    : [
        ...known.filter(([, key]) => switched.includes(key)).map(([mode]) => mode),
        ...switched.filter((key) => !Object.values(SWITCHES).includes(key)),
      ];
  const isKnown = (mode: string): mode is PoolingMode => Object.hasOwn(SWITCHES, mode);
  const modes = asked.filter(isKnown);
  return {
    file,
    modes: modes.length > 0 ? modes : ['mean'],
    unknown: asked.filter((mode) => !isKnown(mode)),
    includesPrompt: config.include_prompt !== false,
  };
}

/** The modules other than the transformer and its pooling. */
export function chainOf(files: Files): Chain {
  const chain: Chain = { layers: [], leftOut: [] };
  const modules = modulesOf(files);
  const poolingAt = modules.findIndex(({ name }) => name === 'Pooling');
  for (const [at, module] of modules.entries()) {
    const { name } = module;
    if (at === poolingAt || name === 'Dropout' || (at === 0 && name === 'Transformer')) continue;
    const layer = at < poolingAt ? '' : layerOf(module, files);
    if (typeof layer === 'object') chain.layers.push(layer);
    else chain.leftOut.push({ ...module, why: layer });
  }
  return chain;
}

/** The layer, or else why there is none. */
function layerOf({ name: kind, path }: SentenceModule, files: Files): Layer | string {
  if (kind !== 'Normalize' && kind !== 'LayerNorm' && kind !== 'Dense') return '';
  const [configFile = '', weightsFile = ''] = ['config.json', 'model.safetensors'].map((name) =>
    posix.join(path, name),
  );
  const config = path === '' ? {} : files.json(configFile);
  const other = [config.module_input_name, config.module_output_name].find(
    (name) => typeof name === 'string' && name !== POOLED_OUTPUT,
  ) as string | undefined;
  if (other) return `it works on ${other}`;
  if (kind === 'Normalize') return { kind };

  const weights = path === '' ? undefined : files.pathOf(weightsFile);
  if (!weights) return `there is no ${weightsFile} ("export" writes it from the checkpoint)`;
  if (kind === 'LayerNorm') return { kind, weights };
  if (!files.pathOf(configFile)) return `there is no ${configFile}`;
  const { activation_function: name = 'torch.nn.Tanh' } = config;
  const activation = activationNamed(String(name));
  if (!activation) return `its activation is ${String(name)}`;
  return { kind, weights, activation, isResidual: config.use_residual === true };
}

/**
 * Whether the graph's own pooled output is the vector. It holds every module, but knows of no prompt.
 * So a model that leaves its prompt out is pooled here, if all that takes is at hand.
 */
export function usesPooledOutput(files: Files, outputs: string[], hasOwnPooling: boolean): boolean {
  if (!outputs.includes(POOLED_OUTPUT)) return false;
  if (outputs.length === 1) return true;
  if (hasOwnPooling) return false;
  return poolingSettings(files).includesPrompt || chainOf(files).leftOut.length > 0;
}
