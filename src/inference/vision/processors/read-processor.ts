// Finds a checkpoint's image processor as AutoImageProcessor does, and what of it is not implemented.

import { CHECKPOINT_CONFIG } from '../../../formats/model-dir/companions.js';
import type { ModelFiles, Unsupported } from '../../../formats/model-dir/unsupported.js';
import { isRecord } from '../../../formats/values/record.js';
import type { Preprocessing } from '../preprocessing.js';
import {
  CLASSES,
  classOfModelType,
  guessedClass,
  type Options,
  type ProcessorClass,
} from './classes.js';
import { BadOption } from './option.js';
import { timmSteps } from './timm.js';
import { transformersSteps } from './transformers.js';

export const PROCESSOR_CONFIG = 'preprocessor_config.json';
/** Newer checkpoints of several modalities keep the same under `image_processor` here. */
const JOINT_CONFIG = 'processor_config.json';
const CLASS_NAME = /^(\w+?)(?:ImageProcessor|FeatureExtractor)(Fast)?$/;
const GUESSED = 'pictures are resized, cropped and normalized as most processors do it';
/** Steps that change nothing for one RGB picture without training labels. */
const IDLE_STEPS = /^do_(convert_rgb|pad|convert_annotations|reduce_labels)$/;

export interface Processor {
  steps: Preprocessing;
  /** Undefined for timm's, and where the steps are a guess. */
  kind?: ProcessorClass;
  unsupported: Unsupported[];
}

/** Undefined for a model that comes with no processor. */
export function readProcessor(json: ModelFiles['json']): Processor | undefined {
  const checkpoint = json(CHECKPOINT_CONFIG);
  const [file, config] = configOf(json);
  if (!config) {
    const { pretrained_cfg: timm } = checkpoint;
    return isRecord(timm) ? withDefaultsForBad(timm, CHECKPOINT_CONFIG, timmSteps) : undefined;
  }

  const named =
    config.image_processor_type ?? config.feature_extractor_type ?? checkpoint.image_processor_type;
  const [, name = '', fast] = typeof named === 'string' ? (CLASS_NAME.exec(named) ?? []) : [];
  if (name === 'TimmWrapper') {
    const timm = [config.data_config, config.pretrained_cfg, checkpoint.pretrained_cfg];
    return withDefaultsForBad(timm.find(isRecord) ?? config, file, timmSteps);
  }

  const known = Object.hasOwn(CLASSES, name) ? CLASSES[name] : undefined;
  const kind = named ? known : classOfModelType(checkpoint.model_type);
  const read = kind ?? guessedClass(config);
  const { steps, unsupported } = withDefaultsForBad(config, file, (options) =>
    transformersSteps(read, options, kind !== undefined && fast !== undefined),
  );
  const ownCode = isRecord(config.auto_map) ? Object.keys(config.auto_map) : [];
  if (ownCode.some((key) => /ImageProcessor|FeatureExtractor/.test(key)))
    unsupported.push({ name: 'auto_map', file, instead: "the checkpoint's own code is not run" });
  if (kind) return { steps, kind, unsupported };

  if (typeof named === 'string') unsupported.push({ name: named, file, instead: GUESSED });
  else if (typeof checkpoint.model_type === 'string')
    unsupported.push({ name: checkpoint.model_type, file: CHECKPOINT_CONFIG, instead: GUESSED });
  for (const [key, value] of Object.entries(config)) {
    if (value === true && key.startsWith('do_') && !(key in read.defaults) && !IDLE_STEPS.test(key))
      unsupported.push({ name: key, file, instead: 'that step is left out' });
  }
  return { steps, unsupported };
}

function configOf(json: ModelFiles['json']): [file: string, config?: Options] {
  const own = json(PROCESSOR_CONFIG);
  if (Object.keys(own).length > 0)
    return [PROCESSOR_CONFIG, isRecord(own.image_processor) ? own.image_processor : own];
  const nested = json(JOINT_CONFIG).image_processor;
  return [JOINT_CONFIG, isRecord(nested) ? nested : undefined];
}

/** Reads a config, and drops each key that cannot be honoured. */
function withDefaultsForBad(
  config: Options,
  file: string,
  read: (config: Options) => Preprocessing,
): Processor {
  try {
    return { steps: read(config), unsupported: [] };
  } catch (error) {
    if (!(error instanceof BadOption)) throw error;
    const { key, replacement, message } = error;
    if (config[key] === replacement)
      throw new Error(`${key} in ${file} must be ${message}`, { cause: error });
    const { steps, unsupported } = withDefaultsForBad(
      { ...config, [key]: replacement },
      file,
      read,
    );
    const instead = `it is ignored, since it must be ${message}`;
    return { steps, unsupported: [{ name: key, file, instead }, ...unsupported] };
  }
}
