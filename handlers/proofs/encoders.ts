// The proofs of the tasks that read a text once.

import type { Proof } from './proof.js';
import { asSamples, fittingTexts, overLong, story, textsFor, withLowerLimit } from './texts.js';

export interface Scored {
  label: string;
  score: number;
}

const LIST = ['Yes.', story(20), 'Not at all, said Émile.'];

/** Where two classes have one name, the higher score stands. */
export function byLabel(scores: Scored[]): Map<string, number> {
  const map = new Map<string, number>();
  for (const { label, score } of scores) map.set(label, Math.max(score, map.get(label) ?? score));
  return map;
}

export const classifying: Proof = {
  format: { fields: ['text', 'text_pair'] },
  settings: ['function_to_apply', 'top_k'],
  samples: (model) => [
    ...asSamples(textsFor(model)),
    { name: 'a pair', inputs: { text: 'The start is slow.', text_pair: 'The End is a joy.' } },
    { name: 'an over-long pair', inputs: { text: story(30), text_pair: overLong(model) } },
    // Scores near 0 and 1 hide what the logits show.
    { name: 'a list, as logits', inputs: LIST, parameters: { function_to_apply: 'none' } },
    { name: 'the best label', inputs: model.ownWords, parameters: { top_k: 1 } },
  ],
  question: (input, parameters) => ({
    input: Array.isArray(input)
      ? { text: input[0] as unknown, text_pair: input[1] as unknown }
      : input,
    // Without top_k, every label is given, in the model's order.
    options: { truncation: true, return_all_scores: true, ...parameters },
  }),
  answer: (result: Scored[] | Scored[][]) => byLabel(result.flat()),
  closer: withLowerLimit,
};

export const entailing: Proof = {
  settings: ['candidate_labels', 'hypothesis_template', 'multi_label'],
  samples(model) {
    const labels = { candidate_labels: ['joy', 'a trip'] };
    return [
      ...Object.entries(textsFor(model)).map(([name, inputs]) => ({
        name,
        inputs,
        parameters: labels,
      })),
      { name: 'one label', inputs: 'A joy.', parameters: { candidate_labels: 'joy' } },
      {
        name: 'a list, with each label by itself',
        inputs: LIST,
        parameters: {
          candidate_labels: 'yes, no,Émile',
          hypothesis_template: 'It is {}!',
          multi_label: true,
        },
      },
    ];
  },
  closer: withLowerLimit,
};

export const embedding: Proof = {
  settings: ['normalize', 'prompt', 'prompt_name', 'truncate_dim'],
  samples: (model) => [
    ...asSamples(textsFor(model)),
    { name: 'a list, not normalized', inputs: LIST, parameters: { normalize: false } },
    ...Object.keys(model.json('config_sentence_transformers.json').prompts ?? {})
      .slice(0, 4)
      .map((name) => ({
        name: `the prompt "${name}"`,
        inputs: LIST,
        parameters: { prompt_name: name },
      })),
  ],
  question: (input, { normalize = true, ...others }) => ({
    input,
    options: { normalize_embeddings: normalize, ...others },
    readout: 'embedding',
  }),
  closer: withLowerLimit,
};

export const filling: Proof = {
  settings: ['top_k', 'targets'],
  async samples(model) {
    const { mask } = model;
    const masked = Object.entries(fittingTexts(model)).map(async ([name, text]) => ({
      name,
      text: `${await model.cut(text, model.maxLength - 6)} ${mask}.`,
    }));
    return [
      ...(await Promise.all(masked)),
      // One of the two is left, whichever end is cut.
      { name: 'an over-long text', text: `${mask} ${overLong(model)} ${mask}` },
      { name: 'two masks', inputs: `A ${mask} is${mask}.`, parameters: { top_k: 2 } },
      { name: 'a list', inputs: [`${mask}!`, `Paris is the ${mask} of France.`] },
    ];
  },
  question: (input, parameters) => ({
    input,
    options: { tokenizer_kwargs: { truncation: true }, ...parameters },
  }),
  closer: withLowerLimit,
};

export const tagging: Proof = {
  format: { keepsLineEnds: true },
  settings: ['aggregation_strategy', 'ignore_labels'],
  samples(model) {
    const texts = textsFor(model);
    const grouped = [texts.capitals, texts.accents, texts['its own words']];
    return [
      // With every token's label shown, a model that finds no entity still shows something.
      ...Object.entries(texts).map(([name, inputs]) => ({
        name,
        inputs,
        parameters: { ignore_labels: [] },
      })),
      { name: 'entities alone', text: story(20) },
      ...['simple', 'first'].map((strategy) => ({
        name: `a list, grouped by "${strategy}"`,
        inputs: grouped,
        parameters: { aggregation_strategy: strategy, ignore_labels: [] },
      })),
    ];
  },
  question: (input, { ignore_labels: ignored = 'O', ...others }) => ({
    input,
    options: { ignore_labels: [ignored].flat(), ...others },
  }),
  closer: withLowerLimit,
};

export const answering: Proof = {
  format: { fields: ['question', 'context'] },
  settings: [
    'top_k',
    'max_answer_len',
    'max_seq_len',
    'max_question_len',
    'doc_stride',
    'handle_impossible_answer',
    'align_to_words',
  ],
  async samples(model) {
    // A window must have room for the question, the overlap and more.
    const question = await model.cut('Who keeps the Lighthouse?', model.maxLength / 4);
    const long = story(Math.min(model.maxLength, 384) + 16);
    return [
      ...Object.entries({ ...fittingTexts(model), 'several windows': long }).map(
        ([name, context]) => ({
          name,
          inputs: { question, context },
        }),
      ),
      {
        name: 'a list, with the best three or none',
        inputs: LIST.slice(1).map((context) => ({ question, context })),
        parameters: { top_k: 3, handle_impossible_answer: true },
      },
    ];
  },
};
