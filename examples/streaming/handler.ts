// Sends a text back word by word. Call it with `curl -N` to see the words arrive.

import { setTimeout as sleep } from 'node:timers/promises';
import { defineStream } from 'torchserve-node';
import { textOf } from 'torchserve-node/text';

export const handle = defineStream({
  async *stream(input) {
    for (const word of textOf(input).trim().split(/\s+/)) {
      await sleep(100);
      yield `${word}\n`;
    }
  },
});
