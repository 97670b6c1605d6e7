// A recording in, its text out.

import { defineTranscriber } from 'torchserve-node/audio';

export const handle = defineTranscriber();
