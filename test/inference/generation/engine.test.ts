import { expect, test } from 'vitest';
import { Engine } from '../../../src/inference/generation/engine.js';

const PROMPTS = [[5], [5, 6, 7], [8]];

/** The shapes of the encoder's runs when the prompts arrive together. */
async function encoderRuns(inputs: string[], masksEncoder: boolean) {
  const runs = [];
  const encoder = {
    inputs: inputs.map((name) => ({ name, type: 'int64', dims: ['batch', 'length'] })),
    run: async ({ input_ids: ids }) => (runs.push(ids.dims), { states: ids }),
  };
  const decoder = { masksEncoder, step: async () => {} };
  const engine = new Engine(decoder as never, encoder as never, 0);
  for (const ids of PROMPTS) engine.add({ prompt: { ids, typeIds: [] } } as never);
  await engine.step();
  return runs;
}

test('prompts are padded to one length only where both halves of the model take a mask', async () => {
  const apart = [
    [2, 1],
    [1, 3],
  ];
  expect(await encoderRuns(['input_ids', 'attention_mask'], true)).toEqual([[3, 3]]);
  expect(await encoderRuns(['input_ids', 'attention_mask'], false)).toEqual(apart);
  expect(await encoderRuns(['input_ids'], true)).toEqual(apart);
});
