// A text in, its summary out: BART, Pegasus and T5.

import { defineGenerator } from 'torchserve-node/text';

export const handle = defineGenerator('summarization', { openAi: true });
