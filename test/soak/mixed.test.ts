// 200,000 mixed requests through stock TorchServe, and again through `dev`, while workers are killed.

import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { pack, startDev } from '../support/command.js';
import { fixtureModel, folderWith } from '../support/files.js';
import { residentMegabytes, send } from '../support/soak.js';
import { startStock } from '../support/torchserve.js';

const REQUESTS = Number(process.env.SOAK_REQUESTS ?? 200_000);
const CLIENTS = 48;
const batching = { batchSize: 16, maxBatchDelay: 2 };
/** Only the victim's workers are killed, so that the others can show how their memory develops. */
const MODELS = {
  victim: ['single', { minWorkers: 2, maxWorkers: 2 }],
  steady: ['single', batching],
  overlapping: ['single', { asyncCommunication: true }],
  stream: ['stream', batching],
  continuous: ['stream', { ...batching, continuousBatching: true }],
};

const failure = (status, text) => (answer) =>
  answer.status === status && JSON.parse(answer.body).message.includes(text);
const success = (body) => (answer) => answer.status === 200 && answer.body === body;
const chunks = (tag) => `${tag}0 ${tag}1 ${tag}2 `;

/** Each request carries its own tag, so an answer that belongs to another one is noticed. */
const SINGLE = [
  (tag) => [{ echo: tag }, success(tag)],
  (tag) => [{ echo: tag.repeat(200) }, success(tag.repeat(200))],
  (tag) => [{ echo: tag, log: tag, dimension: 'a|b' }, success(tag)],
  (tag) => [{ echo: tag, wait: 1 }, success(tag)],
  (tag) => [{ echo: tag, wait: 5 }],
  (tag) => [{ throw: tag }, failure(503, tag)],
  (tag) => [{ header: [`${tag} `, ''] }, failure(500, tag)],
  (tag) => [`{"${tag}`, failure(400, 'not valid JSON')],
];
const STREAMED = [
  (tag) => [{ count: 3, tag }, success(chunks(tag))],
  (tag) => [{ count: 3, tag }, success(chunks(tag))],
  () => [{ count: 0 }, success('')],
  (tag) => [
    { count: 3, tag, fail: tag },
    ({ body }) => body.startsWith(`${chunks(tag)}{"error"`) && body.includes(`failed: ${tag}`),
  ],
  (tag) => [{ count: 5, tag, wait: 1 }],
];

/** Here the victim batches too. The frontend drops, unanswered, a batch that it was still collecting for a worker that dies. */
async function onDev(store) {
  const victim = fixtureModel('scripted.ts:single', { ...batching, ...MODELS.victim[1] }, 'victim');
  const { url, stop } = await startDev([
    victim,
    ...Object.keys(MODELS)
      .slice(1)
      .map((name) => `${store}/${name}.mar`),
  ]);
  return {
    inference: url,
    stop,
    workersOf: async (model) => (await (await fetch(`${url}/models/${model}`)).json())[0].workers,
  };
}

test.each([
  ['stock TorchServe', startStock],
  ['dev', onDev],
])(
  'on %s every request that waits gets its own answer, and memory stays flat',
  async (_, start) => {
    const store = folderWith();
    for (const [name, [handler, config]] of Object.entries(MODELS))
      await pack([fixtureModel(`scripted.ts:${handler}`, config, name), '--export-path', store]);
    const server = await start(store);
    onTestFinished(() => server.stop());
    const [, ...survivors] = Object.keys(MODELS);
    const pids = await Promise.all(
      survivors.map(async (model) => (await server.workersOf(model))[0].pid),
    );
    const memory = () => Promise.all(pids.map(residentMegabytes));

    const counts = { sent: 0, right: 0, abandoned: 0, workerDied: 0, kills: 0 };
    const wrong = [];
    const samples = [];
    async function client() {
      while (counts.sent < REQUESTS && wrong.length < 20) {
        const number = counts.sent++;
        if (number % (REQUESTS / 20) === 0) samples.push(await memory());
        const model = Object.keys(MODELS)[number % 5];
        const kinds = MODELS[model][0] === 'single' ? SINGLE : STREAMED;
        const [script, isRight] = kinds[Math.floor(number / 5) % kinds.length](`<${number}>`);
        const answer = await send(
          `${server.inference}/predictions/${model}`,
          script,
          !isRight,
        ).catch((error) => ({ body: String(error) }));
        if (!isRight) counts.abandoned++;
        else if (model === 'victim' && answer.body.includes('Worker died.')) counts.workerDied++;
        else if (isRight(answer)) counts.right++;
        else wrong.push({ model, script, answer });
      }
    }
    async function killer() {
      for (await sleep(3000); counts.sent < REQUESTS && wrong.length < 20; await sleep(3000)) {
        const ready = (await server.workersOf('victim')).filter(({ status }) => status === 'READY');
        if (ready.length === 2 && process.kill(ready[counts.kills % 2].pid, 'SIGKILL'))
          counts.kills++;
      }
    }
    await Promise.all([killer(), ...Array.from({ length: CLIENTS }, client)]);

    process.stdout.write(`${JSON.stringify(counts)}\n`);
    survivors.forEach((model, index) =>
      process.stdout.write(
        `${model}, MB at each twentieth: ${samples.map((sample) => sample[index]).join(' ')}\n`,
      ),
    );
    expect(wrong).toEqual([]);
    expect(counts.right + counts.abandoned + counts.workerDied).toBe(REQUESTS);
    expect(counts.kills).toBeGreaterThan(0);
    expect(counts.workerDied).toBeLessThanOrEqual(counts.kills * batching.batchSize);
    // A collection can come at any moment, so the peaks of whole quarters are compared.
    const peak = (index, from) =>
      Math.max(...samples.slice(from, from + 5).map((sample) => sample[index]));
    pids.forEach((_, index) => expect(peak(index, 15) / peak(index, 10)).toBeLessThan(1.1));
  },
);
