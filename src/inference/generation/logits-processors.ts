// What Transformers does to a step's scores before it chooses a token, in its order. A processor
// keeps no state, so one list serves any number of sequences.

import type { Settings } from './setting-rules.js';

/** A text, as far as it has come. */
export interface History {
  /** What the model was asked: the encoder's input, or a causal model's prompt. */
  prompt: readonly number[];
  /** All that the decoder has read: what it started with, and what has been generated. */
  ids: readonly number[];
  /** How many of those it started with. */
  startLength: number;
  /** The length of `ids` at which the text is cut off. */
  maxLength: number;
  /** False for every beam but the best. */
  isFirstRow: boolean;
}

/** Changes `scores`. */
export type Processor = (scores: Float32Array, history: History) => void;

const FLOAT32_MAX = 3.4028234663852886e38;

export function processorsFor(settings: Settings): Processor[] {
  const {
    sequence_bias: biases,
    encoder_repetition_penalty: promptPenalty = 1,
    repetition_penalty: penalty,
    no_repeat_ngram_size: ngram,
    encoder_no_repeat_ngram_size: promptNgram,
    bad_words_ids: badWords,
    forced_bos_token_id: firstId,
    exponential_decay_length_penalty: decay,
    suppress_tokens: suppressed,
    begin_suppress_tokens: suppressedFirst,
  } = settings;
  const endIds = [settings.eos_token_id].flat();
  const lastIds = [settings.forced_eos_token_id ?? []].flat();
  const isEnd = (ids: number[]): boolean => ids.length === 1 && endIds.includes(ids[0] as number);

  const processors: (Processor | false | 0 | undefined)[] = [
    biases && biasPhrases(biases),
    // Python has the prompt once, whatever the number of beams, and so changes only the first.
    promptPenalty !== 1 &&
      ((scores, { prompt, isFirstRow }) =>
        isFirstRow && penalize(scores, prompt, 1 / promptPenalty)),
    penalty !== 1 && ((scores, { ids }) => penalize(scores, ids, penalty)),
    ngram && ((scores, { ids }) => banRepeats(scores, ids, ids, ngram)),
    promptNgram && ((scores, { ids, prompt }) => banRepeats(scores, ids, prompt, promptNgram)),
    badWords && biasPhrases(badWords.filter((ids) => !isEnd(ids)).map((ids) => [ids, -Infinity])),
    holdBackEnd(settings, endIds),
    firstId !== undefined && ((scores, { ids }) => ids.length === 1 && force(scores, [firstId])),
    lastIds.length > 0 &&
      ((scores, { ids, maxLength }) => ids.length === maxLength - 1 && force(scores, lastIds)),
    settings.remove_invalid_values && makeFinite,
    decay && favourEnd(decay, endIds),
    suppressed && ((scores) => ban(scores, suppressed)),
    suppressedFirst && banFirst(suppressedFirst, firstId !== undefined),
  ];
  return processors.filter((processor) => typeof processor === 'function');
}

/**
 * Whether the processors do nothing at this step but ban tokens, whatever the scores are. A new
 * processor that does more must be named here.
 */
export function onlyBans(settings: Settings, { ids, maxLength }: History): boolean {
  return (
    settings.repetition_penalty === 1 &&
    (settings.encoder_repetition_penalty ?? 1) === 1 &&
    !settings.sequence_bias &&
    !settings.remove_invalid_values &&
    !settings.exponential_decay_length_penalty &&
    (settings.forced_bos_token_id === undefined || ids.length !== 1) &&
    (settings.forced_eos_token_id === undefined || ids.length !== maxLength - 1)
  );
}

/** Adds each bias to its phrase's last token, where the text ends with the rest of the phrase. */
function biasPhrases(biases: [number[], number][]): Processor {
  // Of two entries for one phrase, the later counts.
  const distinct = [...new Map(biases.map((entry) => [entry[0].join(), entry])).values()];
  return (scores, { ids }) => {
    for (const [phrase, bias] of distinct) {
      const lead = phrase.length - 1;
      // Python passes over a phrase that is longer than the text, even by its last token alone.
      if (phrase.length <= ids.length && endsWith(ids, phrase, 0, lead))
        add(scores, phrase[lead] as number, bias);
    }
  };
}

function penalize(scores: Float32Array, ids: readonly number[], penalty: number): void {
  const factor = Math.fround(penalty);
  for (const id of new Set(ids)) {
    const score = scores[id] ?? 0;
    scores[id] = score < 0 ? score * factor : score / factor;
  }
}

/** Bans each token with which the text would end in a run of `size` tokens that `source` has. */
function banRepeats(
  scores: Float32Array,
  ids: readonly number[],
  source: readonly number[],
  size: number,
): void {
  for (let from = 0; from + size <= source.length; from++)
    if (endsWith(ids, source, from, size - 1))
      scores[source[from + size - 1] as number] = -Infinity;
}

function holdBackEnd(
  { min_new_tokens: leastNew, min_length: least = 0 }: Settings,
  endIds: number[],
): Processor {
  return (scores, { ids, startLength }) => {
    if (ids.length < (leastNew === undefined ? least : startLength + leastNew)) ban(scores, endIds);
  };
}

function favourEnd([start, factor]: [number, number], endIds: number[]): Processor {
  return (scores, { ids, startLength }) => {
    const beyond = ids.length - startLength - start;
    if (beyond <= 0) return;
    // As in Python, this makes a banned end NaN, which a greedy choice then takes for the highest.
    for (const id of new Set(endIds))
      add(scores, id, Math.abs(scores[id] ?? 0) * (factor ** beyond - 1));
  };
}

/** Applies to the first token that is not forced. */
function banFirst(banned: number[], forcesFirst: boolean): Processor {
  return (scores, { ids, startLength }) => {
    if (ids.length === (forcesFirst && startLength === 1 ? 2 : startLength)) ban(scores, banned);
  };
}

function makeFinite(scores: Float32Array): void {
  scores.forEach((score, id) => {
    scores[id] = Math.max(-FLOAT32_MAX, Math.min(score || 0, FLOAT32_MAX));
  });
}

/** Whether `ids` ends with the `count` tokens that `source` has from `from` on. */
function endsWith(
  ids: readonly number[],
  source: readonly number[],
  from: number,
  count: number,
): boolean {
  for (let index = 0; index < count; index++)
    if (ids[ids.length - count + index] !== source[from + index]) return false;
  return true;
}

function add(scores: Float32Array, id: number, amount: number): void {
  scores[id] = (scores[id] ?? 0) + Math.fround(amount);
}

function ban(scores: Float32Array, ids: readonly number[]): void {
  for (const id of ids) scores[id] = -Infinity;
}

function force(scores: Float32Array, ids: readonly number[]): void {
  scores.fill(-Infinity);
  for (const id of ids) scores[id] = 0;
}
