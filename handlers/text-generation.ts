// A prompt in, its continuation out: GPT-2, GPT-Neo, GPT-NeoX, CodeGen and their kin.

import { defineGenerator } from 'torchserve-node/text';

export const handle = defineGenerator('causal', { openAi: true });
