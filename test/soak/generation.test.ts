// Greedy and beam requests to a causal model and a T5 on stock TorchServe, under a tight budget, while clients leave.

import { expect, onTestFinished, test } from 'vitest';
import { pack } from '../support/command.js';
import { fixture, folderWith, modelDir } from '../support/files.js';
import { askForTokens } from '../support/generation.js';
import { PACKED, pythonIds } from '../support/packed.js';
import { residentMegabytes, send } from '../support/soak.js';
import { startStock } from '../support/torchserve.js';

const REQUESTS = Number(process.env.SOAK_REQUESTS ?? 200_000) / 10;
const CLIENTS = 24;
const HANDLERS = { llama: 'text_generation', t5: 'text2text_generation' };
const MODELS = Object.keys(HANDLERS);

test("every request that waits gets Python's tokens, and memory stays flat", async () => {
  const store = folderWith();
  const node = { cacheMemory: '300kB', threads: 1 };
  const config = { batchSize: 16, maxBatchDelay: 2, continuousBatching: true, node };
  for (const [name, handler] of Object.entries(HANDLERS)) {
    const files = { './': { copy: fixture('packed/tokenizer') } };
    const dir = modelDir({ from: `../packed/${name}`, handler, config, files, name });
    await pack([dir, '--export-path', store]);
  }
  const server = await startStock(store);
  onTestFinished(() => server.stop());
  const pids = await Promise.all(MODELS.map(async (name) => (await server.workersOf(name))[0].pid));

  const [wrong, samples] = [[], []];
  let sent = 0;
  async function client() {
    while (sent < REQUESTS && wrong.length < 20) {
      const number = sent++;
      if (number % (REQUESTS / 20) === 0)
        samples.push(await Promise.all(pids.map(residentMegabytes)));
      const model = MODELS[number % 2];
      const { cases } = PACKED[model];
      const one = cases[(number >> 1) % cases.length];
      const url = `${server.inference}/predictions/${model}`;
      if (number % 7 === 0) {
        await send(url, { inputs: one.inputs, stream: number % 3 === 0 }, true);
        continue;
      }
      const { body } = await send(url, askForTokens(one), false);
      if (body.replace(/\s/g, '') !== JSON.stringify(pythonIds(one))) wrong.push({ one, body });
    }
  }
  await Promise.all(Array.from({ length: CLIENTS }, client));

  expect(wrong).toEqual([]);
  MODELS.forEach((model, index) => {
    const own = samples.map((sample) => sample[index]);
    process.stdout.write(`${model}, MB at each twentieth: ${own.join(' ')}\n`);
    expect(Math.max(...own.slice(15)) / Math.max(...own.slice(10, 15))).toBeLessThan(1.1);
  });
});
