// A text in, its translation out: Marian and T5.

import { defineGenerator } from 'torchserve-node/text';

export const handle = defineGenerator('translation', { openAi: true });
