// The function nodes of workflow.yaml. Between nodes, values are bytes.

import { defineHandler } from 'torchserve-node';

const NAMES = 'zero one two three four five six seven eight nine'.split(' ');

export const spell = defineHandler({
  prepare: (input) => JSON.parse(String(input)) as { digit: number },
  inference: (answers) => answers.map(({ digit }) => ({ word: NAMES[digit] })),
});
