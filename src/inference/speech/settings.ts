// A speech model's settings, by the precedence of its Transformers pipeline.

import type { Inspection, ModelFiles, Unsupported } from '../../formats/model-dir/unsupported.js';
import { expects, type Rules } from '../../formats/values/expects.js';
import { generationInspection } from '../generation/inspection.js';
import { RULES, type Settings } from '../generation/setting-rules.js';
import { statedSettings, type Stated } from '../generation/stated-settings.js';
import { wantedSettings } from '../generation/usual-settings.js';
import { EXTRACTOR_CONFIG } from './whisper.js';

/** It outranks the model's own. */
const PIPELINE_BEAMS = 5;
const MAX_PROMPT_LENGTH = 100_000;

type Searching = Pick<
  Required<Settings>,
  | 'num_beams'
  | 'length_penalty'
  | 'max_new_tokens'
  | 'repetition_penalty'
  | 'no_repeat_ngram_size'
  | 'temperature'
  | 'top_k'
  | 'top_p'
  | 'seed'
>;

export interface Parameters extends Searching {
  return_timestamps: boolean;
  language: string;
  task: 'transcribe' | 'translate';
  prompt: string;
}

export const PARAMETERS: Rules<Parameters> = {
  return_timestamps: expects.boolean,
  language: expects.rule(
    'a language, such as "fr" or "french"',
    (value) => typeof value === 'string' && value.length <= 40,
  ),
  task: expects.oneOf('transcribe', 'translate'),
  prompt: expects.rule(
    `a text of up to ${MAX_PROMPT_LENGTH} characters`,
    (value) => typeof value === 'string' && value.length <= MAX_PROMPT_LENGTH,
  ),
  num_beams: RULES.num_beams,
  length_penalty: RULES.length_penalty,
  max_new_tokens: RULES.max_new_tokens,
  repetition_penalty: RULES.repetition_penalty,
  no_repeat_ngram_size: RULES.no_repeat_ngram_size,
  temperature: RULES.temperature,
  top_k: RULES.top_k,
  top_p: RULES.top_p,
  seed: RULES.seed,
};

export const statedIn = (files: ModelFiles): Stated =>
  statedSettings(files, 'encoder-decoder', 'automatic-speech-recognition');

/** Those of the parameters that the model's own files give. */
export function statedParameters(stated: Stated): Partial<Parameters> {
  const names = ['return_timestamps', 'language', 'task'] as const;
  return Object.fromEntries(names.map((name) => [name, stated.get(name)?.value]));
}

/** Whisper samples only at a temperature that the call gives, and then with one beam. */
export function settingsFor(stated: Stated, given: Partial<Parameters>): Settings {
  const { temperature = 0, num_beams: beams = PIPELINE_BEAMS } = given;
  const usual = wantedSettings(stated, given, 'encoder-decoder');
  return {
    ...usual,
    do_sample: temperature > 0,
    temperature: temperature || 1,
    num_beams: temperature > 0 ? 1 : beams,
    num_return_sequences: 1,
  };
}

/** Each with the values at which it does nothing. */
const UNIMPLEMENTED: Record<string, [instead: string, ...off: unknown[]]> = {
  compression_ratio_threshold: ['no window is tried again'],
  logprob_threshold: ['no window is tried again, or skipped'],
  no_speech_threshold: ['no window is skipped'],
  condition_on_prev_tokens: ['a window is not told of the text before it', false],
  force_unique_generate_call: ['all of a recording is read', false],
  _detect_timestamp_from_logprob: ['the times are weighed together against the words', true],
  num_return_sequences: ['a recording gets one text', 1],
  encoder_repetition_penalty: ['there is no penalty', 1],
  encoder_no_repeat_ngram_size: ['nothing is banned', 0],
  stop_strings: ['no text stops a window'],
};
const OF_EXTRACTOR: typeof UNIMPLEMENTED = {
  dither: ['no noise is added', 0],
  padding_value: ['a short recording is filled up with zeros', 0],
  padding_side: ['a short recording is filled up at its end', 'right'],
};

export const inspectSpeechModel: Inspection = (files) => {
  const extractor = Object.entries(files.json(EXTRACTOR_CONFIG)).map(
    ([name, value]) => [name, { value, file: EXTRACTOR_CONFIG }] as const,
  );
  const found = (stated: Stated, table: typeof UNIMPLEMENTED): Unsupported[] =>
    Object.entries(table).flatMap(([name, [instead, ...off]]) => {
      const { value, file = '' } = stated.get(name) ?? {};
      return value === undefined || off.includes(value) ? [] : [{ name, file, instead }];
    });
  return [
    ...generationInspection('encoder-decoder')({ ...files, handler: {} }),
    ...found(statedIn(files), UNIMPLEMENTED),
    ...found(new Map(extractor), OF_EXTRACTOR),
  ];
};
