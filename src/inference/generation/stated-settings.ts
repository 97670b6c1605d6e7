// What a model's files say about generation, by the precedence of Transformers' pipelines.

import { CHECKPOINT_CONFIG } from '../../formats/model-dir/companions.js';
import type { ModelFiles } from '../../formats/model-dir/unsupported.js';
import { isRecord } from '../../formats/values/record.js';
import type { GeneratorKind } from './setting-rules.js';

export const GENERATION_CONFIG = 'generation_config.json';

type Values = Record<string, unknown>;

/** Each setting that is in force, unchecked, with the file that it comes from. */
export type Stated = Map<string, { value: unknown; file: string }>;

const PIPELINES = {
  causal: 'text-generation',
  'encoder-decoder': 'text2text-generation',
  summarization: 'summarization',
  translation: 'translation',
};

/** The default of the encoder-decoders' pipelines. It outranks the model's own. */
const PIPELINE_BEAMS = 4;

/** GenerationConfig's own defaults, where they are not null. */
const UNSET: Values = {
  max_length: 20,
  min_length: 0,
  do_sample: false,
  num_beams: 1,
  num_beam_groups: 1,
  num_return_sequences: 1,
  length_penalty: 1,
  early_stopping: false,
  renormalize_logits: false,
  temperature: 1,
  top_k: 50,
  top_p: 1,
  typical_p: 1,
  epsilon_cutoff: 0,
  eta_cutoff: 0,
  repetition_penalty: 1,
  encoder_repetition_penalty: 1,
  no_repeat_ngram_size: 0,
  encoder_no_repeat_ngram_size: 0,
  remove_invalid_values: false,
};

/** What a model type's config class supplies where `config.json` is silent. */
const CLASS_DEFAULTS: Record<string, Values> = {
  bart: { forced_eos_token_id: 2 },
  blenderbot: { forced_eos_token_id: 2, encoder_no_repeat_ngram_size: 3 },
  'blenderbot-small': { forced_eos_token_id: 2 },
  fsmt: { forced_eos_token_id: 2, max_length: 200, num_beams: 5 },
  marian: { forced_eos_token_id: 0 },
  mbart: { forced_eos_token_id: 2 },
  mvp: { forced_eos_token_id: 2 },
  pegasus: { forced_eos_token_id: 1 },
  pegasus_x: { forced_eos_token_id: 1 },
  plbart: { forced_eos_token_id: 2 },
};

/** In `config.json`, these are left over from training or tokenizing. */
const NOT_FOR_GENERATION =
  /^(seed|stream|clean_up_tokenization_spaces|return_(tensors|full_text))$/;

/** These are the pipeline's arguments, which it takes from no file. */
const ARGUMENTS = ['truncation', 'truncate', 'continue_final_message', 'src_lang', 'tgt_lang'];

type Files = Omit<ModelFiles, 'handler'>;

/** The entries of `task_specific_params` that the pipeline may read. It takes the first unless told. */
export function entriesFor(model: Files, kind: GeneratorKind): string[] {
  const names = Object.keys(section(model.json(CHECKPOINT_CONFIG), 'task_specific_params'));
  const pairs = names.filter((name) => kind === 'translation' && name.startsWith(PIPELINES[kind]));
  return pairs.length > 0 ? pairs : [PIPELINES[kind]];
}

/**
 * `text2text_generation` was released without beams, and its archives keep their answers. So it has
 * its pipeline's beams only where `export` has written them into the config.
 */
export function statedSettings(model: Files, kind: GeneratorKind, entry: string): Stated {
  return readStated(model, entry, kind === 'summarization' || kind === 'translation');
}

/** What `export` writes under `handler:` for `text2text_generation`. */
export function recordedDefaults(model: Files): Values {
  const beams = readStated(model, PIPELINES['encoder-decoder'], true).get('num_beams');
  return { num_beams: beams?.value ?? 1 };
}

function readStated(model: Files, entry: string, hasPipelineBeams: boolean): Stated {
  const config = model.json(CHECKPOINT_CONFIG);
  // The mere presence of the newer file hides every generation setting of the older one.
  const hasOwn = model.pathOf(GENERATION_CONFIG) !== undefined;
  const own = hasOwn ? model.json(GENERATION_CONFIG) : legacySettings(config);

  const stated: Stated = new Map();
  const state = (values: Values, file: string): void => {
    for (const [name, value] of Object.entries(values)) {
      if (value !== null && value !== undefined) stated.set(name, { value, file });
      else if (name === 'top_k') stated.set(name, { value: 0, file });
      else stated.delete(name);
    }
  };
  state(own, hasOwn ? GENERATION_CONFIG : CHECKPOINT_CONFIG);
  if (own.max_length === UNSET.max_length) stated.delete('max_length');
  state({ prefix: config.prefix }, CHECKPOINT_CONFIG);

  const forTask = section(section(config, 'task_specific_params'), entry);
  // An entry's num_beams replaces the pipeline's, even where it then gives way to the model's own.
  if (hasPipelineBeams && forTask.num_beams === undefined)
    state({ num_beams: PIPELINE_BEAMS }, CHECKPOINT_CONFIG);
  // `generate` gives a setting that is at its default the model's value again, if the model is recent.
  const isRestored = ([name, value]: [string, unknown]): boolean =>
    name !== 'prefix' &&
    value === (UNSET[name] ?? null) &&
    (own[name] ?? value) !== value &&
    (!hasOwn || isRecent(own.transformers_version));
  // The pipeline's default of new tokens outranks max_length, and only the model's own lifts it.
  const isOutranked = ([name]: [string, unknown]): boolean =>
    name === 'max_length' && !stated.has('max_length');
  const applied = Object.entries(forTask).filter(
    (setting) => !isRestored(setting) && !isOutranked(setting),
  );
  state(Object.fromEntries(applied), CHECKPOINT_CONFIG);
  for (const name of ARGUMENTS) stated.delete(name);
  return stated;
}

function legacySettings(config: Values): Values {
  const top = { ...CLASS_DEFAULTS[String(config.model_type)], ...config };
  if (config.force_bos_token_to_be_generated && /^(bart|mvp)$/.test(String(config.model_type)))
    top.forced_bos_token_id ??= config.bos_token_id;
  const isSet = ([name, value]: [string, unknown]): boolean =>
    value !== null && !NOT_FOR_GENERATION.test(name);
  // A model of two parts leaves to its decoder what it does not set itself.
  const decoder = Object.entries({
    ...section(config, 'text_config'),
    ...section(config, 'decoder'),
  }).filter(([name]) => (top[name] ?? UNSET[name]) === UNSET[name]);
  return Object.fromEntries([...Object.entries(top), ...decoder].filter(isSet));
}

function section(values: Values, name: string): Values {
  const value = values[name];
  return isRecord(value) ? value : {};
}

/** From Transformers 4.50 on. A file that names no version counts as the running one's. */
function isRecent(version: unknown): boolean {
  const [major = 4, minor = 50] = typeof version === 'string' ? version.split('.').map(Number) : [];
  return major > 4 || (major === 4 && minor >= 50);
}
