// Text in, embedding out.

import { expects } from 'torchserve-node';
import { defineEncoder, loadEmbedder } from 'torchserve-node/text';

/** A prompt goes before every text of a list, so its size counts many times. */
const MAX_PROMPT_LENGTH = 16_384;

const shortText = expects.rule<string>(
  `a text of at most ${MAX_PROMPT_LENGTH} characters`,
  (value) => typeof value === 'string' && value.length <= MAX_PROMPT_LENGTH,
);

export const handle = defineEncoder({
  parameters: {
    normalize: expects.boolean,
    prompt: shortText,
    prompt_name: shortText,
    truncate_dim: expects.whole(1),
  },
  openAi: 'embeddings',
  initialize: loadEmbedder,
});
