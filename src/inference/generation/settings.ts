// A generation's settings: the request's, then the model's YAML, then generation_config.json, and
// then the defaults of the Transformers pipeline.

import type { Context } from '../../sdk/handler/context.js';
import { expects, type Rule, type Rules } from '../../formats/values/expects.js';
import { handlerSettings, readParameters } from '../../sdk/handler/handler-settings.js';
import { readModelJson } from '../onnx/model-json.js';

export interface Settings {
  do_sample: boolean;
  temperature: number;
  /** 0 keeps every token. */
  top_k: number;
  top_p: number;
  seed?: number;
  repetition_penalty: number;
  min_new_tokens: number;
  max_new_tokens?: number;
  /** The prompt included. */
  max_length?: number;
  eos_token_id: number | number[];
  stop_strings: string | string[];
  clean_up_tokenization_spaces: boolean;
  return_full_text?: boolean;
  return_tensors: boolean;
  stream: boolean;
}

const MAX_STOP_STRINGS = 64;
const isId = expects.whole(0).accepts;

const RULES: Rules<Required<Settings>> = {
  do_sample: expects.boolean,
  temperature: expects.number(0, 100),
  top_k: expects.whole(0),
  top_p: expects.number(0, 1),
  seed: expects.whole(0, Number.MAX_SAFE_INTEGER),
  repetition_penalty: expects.number(0.01, 100),
  min_new_tokens: expects.whole(0),
  max_new_tokens: expects.whole(1),
  max_length: expects.whole(2),
  eos_token_id: expects.rule(
    'a token id, or a list of up to 64',
    (value) => [value].flat().length <= 64 && [value].flat().every(isId),
  ),
  stop_strings: expects.rule(
    `a text, or a list of up to ${MAX_STOP_STRINGS}`,
    (value) => expects.texts.accepts(value) && [value].flat().length <= MAX_STOP_STRINGS,
  ),
  clean_up_tokenization_spaces: expects.boolean,
  return_full_text: expects.boolean,
  return_tensors: expects.boolean,
  stream: expects.boolean,
};

/** Not supported, except at the value that turns each off. */
const NEUTRAL: Record<string, unknown> = {
  num_beams: 1,
  num_beam_groups: 1,
  num_return_sequences: 1,
  length_penalty: 1,
  early_stopping: false,
  no_repeat_ngram_size: 0,
  typical_p: 1,
  min_length: 0,
  use_cache: true,
  output_scores: false,
  output_attentions: false,
  output_hidden_states: false,
};

/** In `generation_config.json`, these are not settings of a generation. */
const OTHER_KEYS = /^(_.*|transformers_version|(bos|pad|decoder_start)_token_id)$/;

const DEFAULTS: Settings = {
  do_sample: false,
  temperature: 1,
  top_k: 50,
  top_p: 1,
  repetition_penalty: 1,
  min_new_tokens: 0,
  max_new_tokens: 256,
  eos_token_id: [],
  stop_strings: [],
  clean_up_tokenization_spaces: false,
  return_tensors: false,
  stream: false,
};
const CAUSAL_DEFAULTS = { do_sample: true, temperature: 0.7, clean_up_tokenization_spaces: true };

/** The settings of a request that gives none. Warns of each in the model's JSON files that is not supported. */
export function modelSettings(context: Context, isCausal: boolean): Settings {
  const [config, own] = [
    readModelJson(context, 'config.json'),
    readModelJson(context, 'generation_config.json'),
  ];
  // Older checkpoints keep these settings in config.json, where a max_length of 20 only means "unset".
  const hasOwn = Object.keys(own).length > 0;
  const older = Object.entries(config).filter(
    ([name, value]) =>
      (Object.hasOwn(RULES, name) || Object.hasOwn(NEUTRAL, name)) &&
      !(name === 'max_length' && value === 20),
  );
  const file = { eos_token_id: config.eos_token_id, ...(hasOwn ? own : Object.fromEntries(older)) };
  const fromFile = Object.entries(file).filter(([name, value]) =>
    isUsable(hasOwn ? 'generation_config.json' : 'config.json', name, value),
  );

  const defaults = { ...DEFAULTS, ...(isCausal && CAUSAL_DEFAULTS) };
  return [Object.fromEntries(fromFile), handlerSettings(context, RULES)].reduce<Settings>(
    overridden,
    defaults,
  );
}

/** @throws PredictionException with 400 */
export function requestSettings(
  model: Settings,
  parameters: Record<string, unknown>,
): { settings: Settings; given: Partial<Settings> } {
  // Padding never shows in an answer, whichever token it is.
  const active = Object.entries(parameters).filter(
    ([name, value]) => !isNeutral(name, value) && name !== 'pad_token_id',
  );
  const given = readParameters(Object.fromEntries(active), RULES);
  return { settings: overridden(model, given), given };
}

function overridden(base: Settings, level: Partial<Settings>): Settings {
  // The two limits are one setting.
  const setsLimit = level.max_new_tokens !== undefined || level.max_length !== undefined;
  return {
    ...base,
    ...(setsLimit && { max_new_tokens: undefined, max_length: undefined }),
    ...level,
  };
}

function isNeutral(name: string, value: unknown): boolean {
  return Object.hasOwn(NEUTRAL, name) && NEUTRAL[name] === value;
}

function isUsable(place: string, name: string, value: unknown): boolean {
  if (value === null || value === undefined || isNeutral(name, value) || OTHER_KEYS.test(name))
    return false;
  const rule = Object.hasOwn(RULES, name)
    ? (RULES as Record<string, Rule<unknown>>)[name]
    : undefined;
  if (rule?.accepts(value)) return true;
  console.warn(`${name}: ${JSON.stringify(value)} in ${place} is not supported, and has no effect`);
  return false;
}
