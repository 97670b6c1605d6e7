// What the engine saves and what it refuses, seen from a worker's socket.

import { expect, test } from 'vitest';
import { modelDir, readFixture } from '../support/files.js';
import {
  askForTokens,
  batched,
  pythonTokens,
  staggered,
  staggeredAnswers,
} from '../support/generation.js';
import { PACKED, pythonIds, servePacked } from '../support/packed.js';
import { json, rest, serve } from '../support/worker.js';

const { cases } = PACKED.llama;
const greedy = cases.filter(({ parameters }) => parameters.num_beams === 1);
const promptLength = ({ inputs }) => Buffer.byteLength(inputs);
const sum = (values) => values.reduce((a, b) => a + b, 0);

/** The sizes of the decoder's runs for these cases, which must get Python's tokens. */
async function runsFor(worker, some) {
  await worker.one(rest('runs'));
  expect(await staggeredAnswers(worker, some.map(askForTokens), 0)).toEqual(some.map(pythonIds));
  return json(await worker.one(rest('runs')));
}
const counting = (node) => servePacked('llama', node, { counts: true });

test('a prefix is read once, for requests that come together or later, unless that is turned off', async () => {
  const prefix = greedy.find((one) => promptLength(one) > 70).inputs.slice(0, 70);
  const sharing = greedy.filter(({ inputs }) => inputs.startsWith(prefix));
  const all = sum(sharing.map(({ ids }) => ids.length - 1));
  expect(sharing.length).toBeGreaterThan(1);

  const worker = await counting({ speculation: false });
  expect(sum(await runsFor(worker, sharing))).toBeLessThanOrEqual(all - 70 * (sharing.length - 1));
  expect(sum(await runsFor(worker, sharing))).toBe(
    all - sum(sharing.map((one) => promptLength(one) - 1)),
  );
  const apart = await counting({ speculation: false, prefixCache: false });
  for (let round = 0; round < 2; round++) expect(sum(await runsFor(apart, sharing))).toBe(all);
});

test('speculation gives the same tokens in fewer runs', async () => {
  const [guessing, plain] = await Promise.all([counting({}), counting({ speculation: false })]);
  let saved = 0;
  for (const one of greedy)
    saved += (await runsFor(plain, [one])).length - (await runsFor(guessing, [one])).length;
  expect(saved).toBeGreaterThan(3);
});

test('requests that arrive apart share the runs of an encoder-decoder', async () => {
  const worker = await servePacked('t5', { speculation: false }, { counts: true });
  const parameters = { num_beams: 1, max_new_tokens: 30, min_new_tokens: 30 };
  const bodies = ['one', 'two', 'three'].map((inputs) => ({ inputs, parameters, stream: true }));
  await staggered(worker, bodies, 3);
  expect(json(await worker.one(rest('runs')))).toContain(3);
});

test('under a budget for one sequence at a time, all are answered, and one that can never fit gets a 400', async () => {
  const [, bytes, tokens] = /may take ([\d.]+) MB, which holds (\d+) tokens/.exec(
    (await servePacked('llama', { cacheMemory: '1MB' })).log(),
  );
  const cacheMemory = Math.max(65_536, Math.round((250 * bytes * 1e6) / tokens));
  const worker = await servePacked('llama', { cacheMemory });
  expect(await staggeredAnswers(worker, cases.map(askForTokens), 0)).toEqual(cases.map(pythonIds));

  const wide = { inputs: 'a', parameters: { num_beams: 16, max_new_tokens: 100 } };
  const { code, message } = await worker.predict(rest(wide));
  expect(code).toBe(400);
  expect(message).toMatch(
    /1 tokens with up to 100 new ones in each of 16 beams needs [\d.]+ MB of cache, and node.cacheMemory is/,
  );
});

test('a request that asks for too many tokens in all gets a 400', async () => {
  const worker = await servePacked('llama', { maxNewTokens: 10 });
  const ask = (limit) => ({ inputs: ['a', 'b'], parameters: { max_new_tokens: limit } });
  expect(await staggeredAnswers(worker, [ask(5)], 0)).toMatchObject([{ length: 2 }]);
  expect(await worker.predict(rest(ask(6)))).toMatchObject({
    code: 400,
    message: expect.stringContaining('12 new tokens or more, and node.maxNewTokens allows 10'),
  });
});

test('where no one streams, a message takes several steps', async () => {
  const worker = await servePacked('llama', {}, { batchSize: 1 });
  const request = rest({ inputs: 'a', parameters: { max_new_tokens: 100, min_new_tokens: 100 } });
  let messages = 1;
  while ((await worker.predict(request)).responses.length === 0) messages++;
  expect(messages).toBeLessThan(20);
});

test('a text that would reach the long rotary factors is refused, and a shorter one is served', async () => {
  const [one] = readFixture('generators.json').llamaTokens;
  const length = one.startIds.length + one.parameters.max_new_tokens - 1;
  const config = JSON.stringify({
    ...readFixture('models/llama/config.json'),
    original_max_position_embeddings: length,
    rope_scaling: { type: 'longrope', short_factor: [1, 1, 1, 1], long_factor: [2, 2, 2, 2] },
  });
  const worker = await serve(
    modelDir({ from: 'llama', handler: 'text_generation', files: { 'config.json': config } }),
  );
  const longer = { ...one, parameters: { max_new_tokens: one.parameters.max_new_tokens + 1 } };
  expect(await batched(worker, [one, longer].map(askForTokens))).toMatchObject([
    pythonTokens(one),
    { code: 400, message: expect.stringContaining(`beyond ${length} tokens the model switches`) },
  ]);
});
