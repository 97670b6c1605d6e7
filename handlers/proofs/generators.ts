// The proofs of the generators. They never sample, since only a search has one right answer.

import { isRecord } from '../../src/formats/values/record.js';
import type { Parameters, Proof, ProofSample, ProvedModel } from './proof.js';
import { fittingTexts, story } from './texts.js';

const MANY_STEPS = 40;
const FEW_STEPS = 6;
/** In tokens: more than the engine reads in one step. */
const LONG_PROMPT = 300;
const SHARED_PREFIX = 80;
/** A model's own limit is tried only if it is reached this soon. */
const LONGEST_OWN_LIMIT = 64;
/** How far a model's own search is followed beyond its least length, and how far at most. */
const [FREE_STEPS, LONGEST_SEARCH] = [32, 128];

const GREEDY = { num_beams: 1, num_return_sequences: 1 };

/** Everywhere that a default may come from, whichever of them counts for this task. */
function statementsOf(model: ProvedModel): Parameters[] {
  const config = model.json('config.json');
  const { task_specific_params: tasks } = config;
  const perTask = isRecord(tasks) ? Object.values(tasks).filter(isRecord) : [];
  return [config, model.json('generation_config.json'), model.handler, ...perTask];
}

async function samples(model: ProvedModel, searchesByDefault: boolean): Promise<ProofSample[]> {
  const { maxLength } = model;
  const statements = statementsOf(model);
  const most = (measure: (stated: Parameters) => unknown): number =>
    Math.max(...statements.map((stated) => Number(measure(stated)) || 0));
  const spare = most(({ prefix }) => typeof prefix === 'string' && prefix.length);
  const roomBefore = (steps: number): number =>
    Math.min(LONG_PROMPT, Math.max(maxLength - steps - spare - 1, 3));
  const fitted = (text: string, steps: number): Promise<string> =>
    model.cut(text, roomBefore(steps));
  const sample = async (
    name: string,
    text: string,
    steps: number,
    more: Parameters = GREEDY,
  ): Promise<ProofSample> => ({
    name,
    inputs: await fitted(text, steps),
    parameters: { max_new_tokens: steps, ...more },
  });
  // The model is kept from stopping, or it might take no cached step at all.
  const unstopped = (name: string, text: string, steps: number, more = {}): Promise<ProofSample> =>
    sample(name, text, steps, { ...GREEDY, min_new_tokens: steps, ...more });

  const half = Math.floor(maxLength / 2);
  const many = Math.min(MANY_STEPS, half);
  const few = Math.min(FEW_STEPS, many);
  const some = Math.min(2 * few, half);
  const stated = { ...model.json('config.json'), ...model.json('generation_config.json') };
  const ownLimit = Number(stated.max_new_tokens ?? stated.max_length);
  const least = most((each) => each.min_new_tokens ?? each.min_length);
  const searches = searchesByDefault || most(({ num_beams }) => num_beams) > 1;
  const shared = await model.cut(
    `Listen. ${story(SHARED_PREFIX)}`,
    Math.min(SHARED_PREFIX, roomBefore(few) - 6),
  );

  const { 'a paragraph': paragraph = '', ...texts } = fittingTexts(model);
  return Promise.all(
    [
      unstopped('many steps', 'Once upon a time', many),
      unstopped('a long prompt', story(LONG_PROMPT), some, { return_tensors: true }),
      sample('a paragraph', paragraph, many),
      unstopped('a prefix', `${shared} Who is it?`, few),
      unstopped('the same prefix', `${shared} Yes, the end.`, few),
      // A model goes on with such a text, so the engine's guesses are taken.
      unstopped('a repeated text', 'the ferry is in, '.repeat(8).trim(), Math.min(3 * few, half)),
      ...Object.entries(texts).map(([name, text]) => sample(name, text, few)),
      {
        name: 'a list',
        inputs: [await fitted('Yes', few), await fitted(story(10), few)],
        parameters: { max_new_tokens: few, ...GREEDY },
      },
      sample('three beams', 'Nobody in Bergen had', some, {
        num_beams: 3,
        num_return_sequences: 2,
      }),
      // These leave the beams, the length penalty, the least length and the rest to each side.
      ...(searches
        ? [
            sample(
              "the model's own search",
              story(60),
              Math.min(least + FREE_STEPS, LONGEST_SEARCH, half),
              {},
            ),
            sample("the model's own search, cut short", 'The ferry leaves at dawn.', some, {}),
          ]
        : []),
      // Transformers takes a max_length of 20 for none.
      ...(ownLimit <= LONGEST_OWN_LIMIT && (ownLimit !== 20 || stated.max_new_tokens)
        ? [{ name: "the model's own limit", inputs: await model.cut('The ferry', 4) }]
        : []),
    ].map((each) => Promise.resolve(each)),
  );
}

/** Not every template takes a system message. */
function chats({ chats, maxLength }: ProvedModel): ProofSample[] {
  const inputs = [
    { role: 'user', content: 'Who keeps the lighthouse?' },
    { role: 'assistant', content: ' Maria does.\n' },
    { role: 'user', content: 'Since when, Zoë?' },
  ];
  const parameters = { max_new_tokens: FEW_STEPS, ...GREEDY };
  if (!chats || maxLength < LONG_PROMPT) return [];
  return [
    { name: 'a chat', inputs, parameters },
    {
      name: 'a chat with a system message',
      inputs: [{ role: 'system', content: 'Be brief.' }, ...inputs],
      parameters,
    },
  ];
}

export const continuing: Proof = {
  format: { chats: true },
  samples: async (model) => [...(await samples(model, false)), ...chats(model)],
  settings: [
    'max_new_tokens',
    'max_length',
    'min_new_tokens',
    'min_length',
    'num_beams',
    'num_return_sequences',
    'length_penalty',
    'early_stopping',
    'sequence_bias',
    'repetition_penalty',
    'encoder_repetition_penalty',
    'no_repeat_ngram_size',
    'encoder_no_repeat_ngram_size',
    'exponential_decay_length_penalty',
    'bad_words_ids',
    'suppress_tokens',
    'begin_suppress_tokens',
    'forced_bos_token_id',
    'forced_eos_token_id',
    'decoder_start_token_id',
    'eos_token_id',
    'stop_strings',
    'prefix',
    'truncation',
    'src_lang',
    'tgt_lang',
    'clean_up_tokenization_spaces',
    'return_full_text',
    'continue_final_message',
  ],
  pinned: { do_sample: false, stream: undefined, seed: undefined },
  greedy: GREEDY,
};

/** Its pipelines search with beams, and answer a list with one flat list if each input has one text. */
export const rewriting: Proof = {
  ...continuing,
  format: {},
  samples: (model) => samples(model, true),
  list: (answers) => (answers.flat().length === answers.length ? answers.flat() : answers),
};
