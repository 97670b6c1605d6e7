// The proofs of the generators. They decode greedily, since only that has one right answer.

import type { Proof, ProofSample, ProvedModel } from './proof.js';
import { fittingTexts, story } from './texts.js';

const MANY_STEPS = 40;
const FEW_STEPS = 6;
const LONG_PROMPT = 200;
/** A model's own limit is tried only if it is reached this soon. */
const LONGEST_OWN_LIMIT = 64;

async function samples(model: ProvedModel): Promise<ProofSample[]> {
  const { maxLength } = model;
  const { prefix } = model.json('config.json');
  const spare = typeof prefix === 'string' ? prefix.length : 0;
  const fitted = (text: string, steps: number): Promise<string> =>
    model.cut(text, Math.min(LONG_PROMPT, Math.max(maxLength - steps - spare - 1, 3)));
  const sample = async (
    name: string,
    text: string,
    steps: number,
    more = {},
  ): Promise<ProofSample> => ({
    name,
    inputs: await fitted(text, steps),
    parameters: { max_new_tokens: steps, ...more },
  });
  const many = Math.min(MANY_STEPS, Math.floor(maxLength / 2));
  const few = Math.min(FEW_STEPS, many);
  const stated = { ...model.json('config.json'), ...model.json('generation_config.json') };
  const ownLimit = Number(stated.max_new_tokens ?? stated.max_length);

  const { 'a paragraph': paragraph = '', ...texts } = fittingTexts(model);
  return [
    // The model is kept from stopping, or it might take no cached step at all.
    await sample('many steps', 'Once upon a time', many, { min_new_tokens: many }),
    await sample('a long prompt', story(LONG_PROMPT), 2 * few, {
      min_new_tokens: 2 * few,
      return_tensors: true,
    }),
    await sample('a paragraph', paragraph, many),
    ...(await Promise.all(Object.entries(texts).map(([name, text]) => sample(name, text, few)))),
    {
      name: 'a list',
      inputs: [await fitted('Yes', few), await fitted(story(10), few)],
      parameters: { max_new_tokens: few },
    },
    // Transformers takes a max_length of 20 for none.
    ...(ownLimit <= LONGEST_OWN_LIMIT && (ownLimit !== 20 || stated.max_new_tokens)
      ? [{ name: "the model's own limit", inputs: await model.cut('The ferry', 4) }]
      : []),
  ];
}

export const continuing: Proof = {
  samples,
  settings: [
    'max_new_tokens',
    'max_length',
    'min_new_tokens',
    'min_length',
    'repetition_penalty',
    'no_repeat_ngram_size',
    'bad_words_ids',
    'suppress_tokens',
    'begin_suppress_tokens',
    'forced_bos_token_id',
    'forced_eos_token_id',
    'eos_token_id',
    'stop_strings',
    'clean_up_tokenization_spaces',
    'return_full_text',
  ],
  pinned: { do_sample: false, num_beams: 1, stream: undefined, seed: undefined },
};

/** Its pipeline answers a list with one flat list. */
export const rewriting: Proof = { ...continuing, list: (answers) => answers.flat() };
