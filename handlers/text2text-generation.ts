// A text in, another out: the T5 family.

import { defineGenerator } from 'torchserve-node/text';

export const handle = defineGenerator('encoder-decoder', { openAi: true });
