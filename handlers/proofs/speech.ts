// The proof of speech recognition. It never samples, since only a search has one right answer.

import type { Proof, ProofSample, Speech } from './proof.js';

const GREEDY = { num_beams: 1 };
/** A model with random weights would never stop. */
const SHORT = { max_new_tokens: 24 };

export const transcribing: Proof = {
  settings: [
    'return_timestamps',
    'language',
    'task',
    'prompt',
    'num_beams',
    'length_penalty',
    'max_new_tokens',
    'repetition_penalty',
    'no_repeat_ngram_size',
  ],
  pinned: { temperature: 0, seed: undefined },
  samples(model) {
    const { lang_to_id: languages, no_timestamps_token_id: mark } =
      model.json('generation_config.json');
    const seconds = Number(model.json('preprocessor_config.json').chunk_length);
    const sample = (name: string, speech: Speech, parameters = {}): ProofSample => ({
      name,
      speech,
      parameters: { ...SHORT, ...parameters },
    });
    const ferry: Speech = { clips: ['ferry'], seconds };
    const greeting: Speech = { clips: ['greeting'], seconds };
    const long: Speech = { clips: ['ferry', 'apples'], seconds: 1.2 * seconds, repeats: true };
    return [
      sample('a sentence', ferry, GREEDY),
      sample("the model's own search", { clips: ['apples'], seconds }),
      sample('a prompt', ferry, { ...GREEDY, prompt: 'Ferries of Bergen.' }),
      ...(languages
        ? [
            sample('a language to detect', greeting, GREEDY),
            sample('a translation', greeting, { ...GREEDY, language: 'german', task: 'translate' }),
          ]
        : []),
      ...(mark === undefined
        ? []
        : [
            sample('times', ferry, { return_timestamps: true }),
            sample('two windows', long, {
              ...GREEDY,
              return_timestamps: true,
              max_new_tokens: undefined,
            }),
          ]),
    ];
  },
};
