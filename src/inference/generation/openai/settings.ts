// OpenAI's fields for a generation, as the engine's settings.

import { expects, type Rules } from '../../../formats/values/expects.js';
import { isRecord } from '../../../formats/values/record.js';
import { always, isEmpty, refuse, type Idle } from '../../openai/fields.js';
import type { Processor } from '../logits-processors.js';
import { RULES, type Settings } from '../setting-rules.js';
import { requestSettings, type ModelSettings } from '../settings.js';

export interface Fields {
  max_tokens: number;
  temperature: number;
  top_p: number;
  stop: string | string[];
  seed: number | bigint;
  n: number;
  frequency_penalty: number;
  presence_penalty: number;
  logit_bias: Record<string, number>;
  stream: boolean;
  stream_options: Record<string, unknown>;
  response_format: Record<string, unknown>;
  top_k: number;
  min_p: number;
  repetition_penalty: number;
}

const MAX_STOP_LENGTH = 1000;
const bias = expects.number(-100, 100);
export const anObject = expects.rule<Record<string, unknown>>('an object', isRecord);

export const FIELD_RULES: Rules<Fields> = {
  max_tokens: RULES.max_new_tokens,
  temperature: expects.number(0, 2),
  top_p: RULES.top_p,
  stop: expects.rule(
    `${RULES.stop_strings.expected}, of up to ${MAX_STOP_LENGTH} characters each`,
    (value) =>
      value === '' ||
      (RULES.stop_strings.accepts(value) &&
        [value].flat().every(({ length }) => length <= MAX_STOP_LENGTH)),
  ),
  seed: expects.rule(
    'a whole number',
    (value) => Number.isInteger(value) || typeof value === 'bigint',
  ),
  n: RULES.num_return_sequences,
  frequency_penalty: expects.number(-2, 2),
  presence_penalty: expects.number(-2, 2),
  logit_bias: expects.rule(
    'an object from token ids to numbers from -100 to 100',
    (value) =>
      isRecord(value) &&
      Object.entries(value).every(([id, amount]) => /^\d+$/.test(id) && bias.accepts(amount)),
  ),
  stream: expects.boolean,
  stream_options: anObject,
  response_format: anObject,
  top_k: expects.whole(-1),
  min_p: RULES.min_p,
  repetition_penalty: RULES.repetition_penalty,
};

const callsNothing = (value: unknown): boolean => value === 'none' || value === 'auto';

export const IDLE_FIELDS: Idle = {
  store: always,
  prompt_cache_key: always,
  prompt_cache_retention: always,
  // A guess at the answer, which only makes it come sooner.
  prediction: always,
  parallel_tool_calls: always,
  tools: isEmpty,
  functions: isEmpty,
  tool_choice: callsNothing,
  function_call: callsNothing,
  modalities: (value) => String(value) === 'text',
  suffix: isEmpty,
  best_of: (value) => value === 1,
};

/** Where neither the request nor the model says otherwise, the model's own distribution is sampled. */
const OPENAI_DEFAULTS = { do_sample: true, temperature: 1, top_k: 0 };

export function settingsFor(fields: Partial<Fields>, model: ModelSettings): Settings {
  const { temperature, top_p, top_k, min_p, repetition_penalty, seed } = fields;
  const given: Partial<Settings> = {
    temperature,
    top_p,
    top_k: top_k && Math.max(top_k, 0),
    min_p,
    repetition_penalty,
    seed: seed === undefined ? seed : Number(BigInt.asUintN(53, BigInt(seed))),
    do_sample: (temperature ?? top_p ?? top_k ?? min_p) === undefined ? undefined : true,
  };
  return {
    ...requestSettings(model, {}).settings,
    ...Object.fromEntries(
      Object.entries(OPENAI_DEFAULTS).filter(([name]) => !model.stated.has(name)),
    ),
    ...Object.fromEntries(Object.entries(given).filter(([, value]) => value !== undefined)),
    num_beams: 1,
    num_return_sequences: 1,
    // It would change code, and the strings in JSON.
    clean_up_tokenization_spaces: false,
  };
}

/** @param isKnown Whether the model has a score for this id. */
export function openAiProcessors(
  fields: Partial<Fields>,
  isKnown: (id: number) => boolean,
): Processor[] {
  const { frequency_penalty: each = 0, presence_penalty: once = 0, logit_bias = {} } = fields;
  const biases = Object.entries(logit_bias).map(([id, amount]) => [Number(id), amount] as const);
  for (const [id] of biases)
    if (!isKnown(id))
      refuse(
        'logit_bias',
        `logit_bias has the token id ${id}, which is not in the model's vocabulary`,
      );

  const addBiases: Processor = (scores) => {
    for (const [id, amount] of biases) scores[id] = (scores[id] as number) + amount;
  };
  // Unlike Transformers' penalty, these do not count the prompt.
  const penalize: Processor = (scores, { ids, startLength }) => {
    const generated = ids.slice(startLength);
    for (const id of generated) scores[id] = (scores[id] as number) - each;
    for (const id of new Set(generated)) scores[id] = (scores[id] as number) - once;
  };
  return [...(biases.length > 0 ? [addBiases] : []), ...(each || once ? [penalize] : [])];
}
