// The settings of a generation, by Transformers' names, and what each may be.

import { expects, type Rule, type Rules } from '../../formats/values/expects.js';

/** The last two are encoder-decoders too, with their own pipelines. */
export type GeneratorKind = 'causal' | 'encoder-decoder' | 'summarization' | 'translation';

export interface Settings extends BasicSettings, SearchSettings, TuningSettings {}

interface BasicSettings {
  do_sample: boolean;
  temperature: number;
  /** 0 keeps every token. */
  top_k: number;
  top_p: number;
  seed?: number;
  repetition_penalty: number;
  /** If it is set, even to 0, `min_length` does not count. */
  min_new_tokens?: number;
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

interface SearchSettings {
  num_beams: number;
  /** More than one is refused in a beam search, and has no effect outside one. */
  num_beam_groups: number;
  num_return_sequences: number;
  length_penalty: number;
  early_stopping: boolean | 'never';
}

/** Each is off where it is not set. */
interface TuningSettings {
  prefix?: string;
  truncation?: boolean | 'longest_first' | 'only_first' | 'do_not_truncate';
  /** The prompt is cut to this many tokens, as a tokenizer's `max_length` cuts it. */
  truncate?: number;
  /** Of a chat. By default, a last message of the assistant's is continued. */
  continue_final_message?: boolean;
  src_lang?: string;
  tgt_lang?: string;
  decoder_start_token_id?: number;
  /** Fills up the shorter of a prompt's texts. */
  pad_token_id?: number;
  /** The prompt included. */
  min_length?: number;
  /** In seconds. */
  max_time?: number;
  sequence_bias?: [ids: number[], bias: number][];
  encoder_repetition_penalty?: number;
  no_repeat_ngram_size?: number;
  encoder_no_repeat_ngram_size?: number;
  bad_words_ids?: number[][];
  forced_bos_token_id?: number;
  forced_eos_token_id?: number | number[];
  remove_invalid_values?: boolean;
  exponential_decay_length_penalty?: [start: number, factor: number];
  suppress_tokens?: number[];
  begin_suppress_tokens?: number[];
  /** Changes nothing outside a beam search. */
  renormalize_logits?: boolean;
  min_p?: number;
  typical_p?: number;
  epsilon_cutoff?: number;
  eta_cutoff?: number;
}

const MAX_STOP_STRINGS = 64;
/** Of beams, and of the texts for one prompt. */
const MAX_ROWS = 64;
/** A list is gone through at every step. This many ids cover the largest vocabularies. */
const MAX_LISTED_IDS = 300_000;
/** It is tokenized again for each of a request's inputs. */
const MAX_PREFIX_LENGTH = 100_000;

const tokenId = expects.whole(0);
const isListOf = (value: unknown, isItem: (item: unknown) => boolean): boolean =>
  Array.isArray(value) && value.every(isItem) && value.flat(2).length <= MAX_LISTED_IDS;
const isPhrase = (value: unknown): boolean =>
  Array.isArray(value) && value.length > 0 && value.every(tokenId.accepts);
const isPair = (value: unknown, isFirst: (item: unknown) => boolean): boolean =>
  Array.isArray(value) && value.length === 2 && isFirst(value[0]) && Number.isFinite(value[1]);

const endIds = expects.rule<number | number[]>(
  'a token id, or a list of up to 64',
  (value) => [value].flat().length <= 64 && [value].flat().every(tokenId.accepts),
);
const idList = expects.rule<number[]>(`a list of up to ${MAX_LISTED_IDS} token ids`, (value) =>
  isListOf(value, tokenId.accepts),
);

const language = expects.rule<string>(
  'a language code, such as "en"',
  (value) => typeof value === 'string' && /^[\w-]{1,40}$/.test(value),
);
const booleanOr = <Word extends string>(...words: Word[]): Rule<boolean | Word> =>
  expects.rule(
    `true, false or ${words.map((word) => `"${word}"`).join(', ')}`,
    (value) => typeof value === 'boolean' || words.includes(value as Word),
  );

export const BASIC_RULES: Rules<Required<BasicSettings>> = {
  do_sample: expects.boolean,
  temperature: expects.number(0, 100),
  top_k: expects.whole(0),
  top_p: expects.number(0, 1),
  seed: expects.whole(0, Number.MAX_SAFE_INTEGER),
  repetition_penalty: expects.number(0.01, 100),
  min_new_tokens: expects.whole(0),
  max_new_tokens: expects.whole(1),
  max_length: expects.whole(2),
  eos_token_id: endIds,
  stop_strings: expects.rule(
    `a text, or a list of up to ${MAX_STOP_STRINGS}`,
    (value) => expects.texts.accepts(value) && [value].flat().length <= MAX_STOP_STRINGS,
  ),
  clean_up_tokenization_spaces: expects.boolean,
  return_full_text: expects.boolean,
  return_tensors: expects.boolean,
  stream: expects.boolean,
};

export const RULES: Rules<Required<Settings>> = {
  ...BASIC_RULES,
  num_beams: expects.whole(1, MAX_ROWS),
  num_beam_groups: expects.whole(1),
  num_return_sequences: expects.whole(1, MAX_ROWS),
  length_penalty: expects.number(-100, 100),
  early_stopping: booleanOr('never'),
  renormalize_logits: expects.boolean,
  truncation: booleanOr('longest_first', 'only_first', 'do_not_truncate'),
  truncate: expects.whole(4),
  continue_final_message: expects.boolean,
  src_lang: language,
  tgt_lang: language,
  // Some models have -1.
  pad_token_id: expects.rule(
    'a token id',
    (value) => Number.isInteger(value) && Math.abs(value as number) < 2 ** 31,
  ),
  prefix: expects.rule(
    `a text of up to ${MAX_PREFIX_LENGTH} characters`,
    (value) => typeof value === 'string' && value.length <= MAX_PREFIX_LENGTH,
  ),
  decoder_start_token_id: tokenId,
  min_length: expects.whole(0),
  max_time: expects.rule('a number of seconds', (value) => typeof value === 'number' && value >= 0),
  sequence_bias: expects.rule(
    `a list of pairs such as [[[12, 34], -2.5]], with up to ${MAX_LISTED_IDS} numbers in all`,
    (value) => isListOf(value, (entry) => isPair(entry, isPhrase)),
  ),
  encoder_repetition_penalty: expects.number(0.01, 100),
  no_repeat_ngram_size: expects.whole(0),
  encoder_no_repeat_ngram_size: expects.whole(0),
  bad_words_ids: expects.rule(
    `a list of lists of token ids, up to ${MAX_LISTED_IDS} in all`,
    (value) => isListOf(value, isPhrase),
  ),
  forced_bos_token_id: tokenId,
  forced_eos_token_id: endIds,
  remove_invalid_values: expects.boolean,
  exponential_decay_length_penalty: expects.rule(
    'a number of new tokens and a factor, such as [15, 1.1]',
    (value) => isPair(value, Number.isInteger),
  ),
  suppress_tokens: idList,
  begin_suppress_tokens: idList,
  min_p: expects.number(0, 1),
  typical_p: expects.rule(
    'a number above 0 and at most 1',
    (value) => typeof value === 'number' && value > 0 && value <= 1,
  ),
  epsilon_cutoff: expects.number(0, 1),
  eta_cutoff: expects.number(0, 1),
};

const without = (...names: string[]): typeof RULES =>
  Object.fromEntries(
    Object.entries(RULES).filter(([name]) => !names.includes(name)),
  ) as typeof RULES;
const CAUSAL_RULES = without('truncation', 'src_lang', 'tgt_lang');
const TRANSLATION_RULES = without('continue_final_message');
const ONE_LANGUAGE_RULES = without('src_lang', 'tgt_lang', 'continue_final_message');

/** Without the settings that only another pipeline has. */
export function rulesFor(kind: GeneratorKind): typeof RULES {
  if (kind === 'translation') return TRANSLATION_RULES;
  return kind === 'causal' ? CAUSAL_RULES : ONE_LANGUAGE_RULES;
}

export function isSampling(settings: Settings): boolean {
  return settings.do_sample && settings.temperature > 0;
}

/** A setting that the others rule out. It is harmless at 1. */
interface Conflict {
  name: 'num_beam_groups' | 'num_return_sequences';
  complaint: string;
  instead: string;
}

export function conflictsIn(settings: Settings): Conflict[] {
  const { num_beams: beams, num_return_sequences: texts } = settings;
  const conflicts: (Conflict | false)[] = [
    beams > 1 &&
      settings.num_beam_groups > 1 && {
        name: 'num_beam_groups',
        complaint: 'num_beam_groups is not supported: there is no group beam search',
        instead: 'the beams are searched as one group',
      },
    texts > beams &&
      (beams > 1 || !isSampling(settings)) && {
        name: 'num_return_sequences',
        complaint: `num_return_sequences is ${texts}, which takes at least as many num_beams, or sampling with one beam, and num_beams is ${beams}`,
        instead: 'that takes as many beams, or sampling with one, so each prompt gets one text',
      },
  ];
  return conflicts.filter((conflict) => conflict !== false);
}

/** These change Python's answer, unless they are null or have one of the values that turn them off. */
export const UNIMPLEMENTED: Record<string, { off: unknown[]; instead: string }> = {
  force_words_ids: { off: [], instead: 'no word is forced' },
  constraints: { off: [], instead: 'the text is not constrained' },
  penalty_alpha: { off: [0], instead: 'there is no contrastive search' },
  dola_layers: { off: [], instead: 'tokens are chosen by the last layer alone' },
  guidance_scale: { off: [1], instead: 'tokens are chosen without guidance' },
  watermarking_config: { off: [], instead: 'the text has no watermark' },
  token_healing: { off: [false], instead: "the prompt's last token is kept as it is" },
  return_dict_in_generate: { off: [false], instead: 'the answer holds no scores or states' },
  cache_implementation: {
    off: [
      ...['dynamic', 'dynamic_full', 'static', 'sliding_window', 'hybrid', 'hybrid_chunked'],
      ...['offloaded', 'offloaded_static', 'offloaded_hybrid', 'offloaded_hybrid_chunked'],
    ],
    instead: 'the cache is kept whole, at full precision',
  },
};

/** The first only changes how Python works, and the second counts only among groups of beams. */
export const IDLE_SETTINGS = ['use_cache', 'diversity_penalty'];

/** Whether Python answers the same with this setting as without it, although no rule knows it. */
export function changesNothing(name: string, value: unknown): boolean {
  if (IDLE_SETTINGS.includes(name)) return true;
  if (/^output_(scores|logits|attentions|hidden_states)$/.test(name)) return value === false;
  return Object.hasOwn(UNIMPLEMENTED, name) && UNIMPLEMENTED[name]?.off.includes(value) === true;
}
