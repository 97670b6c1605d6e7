// distilgpt2, and what it is asked.

import type { ModelConfig } from '../src/formats/model-dir/model-config.js';
import { checkpointOf, exported, packNode, packPython, type Model } from './models.js';
import { corpus, SEED } from './setup.js';
import { randomFrom, sentencesOf } from './texts.js';

const NAME = 'distilbert/distilgpt2';

export function nodeGpt(config: ModelConfig = {}): Model {
  return packNode('gpt', [exported('gpt', NAME)], config);
}

/** With the graph that every release can run. */
export function optimumGpt(): Model {
  return packNode('gpt_optimum', [exported('gpt-optimum', NAME, '--graph', 'optimum')]);
}

/** It reads the checkpoint from disk, and asks the hub nothing. */
export function pythonGpt(together: boolean, config: ModelConfig = {}): Model {
  const handler = { model: checkpointOf(NAME), together };
  const name = together ? 'gpt_per_batch' : 'gpt_per_request';
  return packPython(name, 'generate_handler.py', { ...config, handler });
}

/** Each asks for 4 to 60 greedy tokens after a sentence. */
export function prompts(count: number): { bodies: string[]; tokens: number } {
  const [random, sentences] = [randomFrom(SEED), sentencesOf(corpus.paragraphs)];
  let tokens = 0;
  const bodies = Array.from({ length: count }, () => {
    const length = 4 + Math.floor(random() * 57);
    tokens += length;
    return JSON.stringify({
      inputs: sentences[Math.floor(random() * sentences.length)],
      parameters: {
        max_new_tokens: length,
        min_new_tokens: length,
        do_sample: false,
        return_full_text: false,
        clean_up_tokenization_spaces: false,
      },
    });
  });
  return { bodies, tokens };
}
