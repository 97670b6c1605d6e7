import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { extractModel } from '../../src/tools/models/archive/extract.js';
import { outputOf, pack, startDev, startServer } from '../support/command.js';
import { fixture, folderWith } from '../support/files.js';
import { cosine, largestDifference } from '../support/numbers.js';
import { archiver, frontendFolder, KEPT_CACHE, python, startStock } from '../support/torchserve.js';

const TEXTS = [
  'The cat sat on the mat.',
  'How do I reset my password?',
  'Paris is the capital of France, and its largest city.',
  'Crème brûlée costs 7 € in 東京 🙂',
  'No.',
  'The ferry leaves at dawn and, weather permitting, reaches the northern islands before the shops close. '.repeat(
    8,
  ),
  'Interest rates rose again in March.',
  'This one is longer than the model takes, so both sides have to cut it in the same place. '.repeat(
    60,
  ),
];

const store = folderWith();
const files = folderWith({
  ...Object.fromEntries(TEXTS.map((text, index) => [`${index}.txt`, `${text}\n`])),
  'config.yaml': 'batchSize: 8\nmaxBatchDelay: 500\n',
});
let expected;

const embed = async (url, index) =>
  JSON.parse(
    await outputOf('curl', [
      '-sS',
      '--fail-with-body',
      `${url}/predictions/minilm`,
      '-T',
      join(files, `${index}.txt`),
    ]),
  );
const embedAll = (url) => Promise.all(TEXTS.map((_, index) => embed(url, index)));

function expectPythons(embeddings) {
  expect(embeddings).toHaveLength(TEXTS.length);
  embeddings.forEach((embedding, index) =>
    expect(cosine(embedding, expected[index])).toBeGreaterThan(0.9999),
  );
}

beforeAll(async () => {
  const archive = await pack(
    [
      'hf:Xenova/all-MiniLM-L6-v2',
      '--model-name',
      'minilm',
      '-c',
      join(files, 'config.yaml'),
      '--export-path',
      store,
    ],
    { env: KEPT_CACHE },
  );
  await archiver(store, 'probe', ['--handler', fixture('handlers/probe.py')]);
  expected = await python('embeddings.py', await extractModel(archive, folderWith()), ...TEXTS);
});

describe('on stock TorchServe, beside a Python model', () => {
  let server;
  beforeAll(async () => {
    server = await startStock(store);
    return server.stop;
  });

  test("embeddings are Python's, and batched ones equal single ones", async () => {
    const batched = await embedAll(server.inference);
    expectPythons(batched);
    // The frontend logs each metric line, and one that names several ids comes from a real batch.
    await expect
      .poll(server.frontendLog)
      .toMatch(/PredictionTime.*ModelName:minilm.*(,[\da-f-]{36}){4}/);
    for (const index of TEXTS.keys())
      expect(largestDifference(await embed(server.inference, index), batched[index])).toBeLessThan(
        1e-5,
      );
  });

  test('each model has its own kind of worker', async () => {
    const commandOf = async (model) =>
      outputOf('ps', ['-o', 'args=', '-p', String((await server.workersOf(model))[0].pid)]);
    expect(await commandOf('minilm')).toMatch(/^node .* worker --sock-type unix/);
    expect(await commandOf('probe')).toMatch(/python.* .*model_service_worker\.py/);
    expect(
      (await fetch(`${server.inference}/predictions/probe`, { method: 'POST', body: 'x' })).status,
    ).toBe(200);
  });

  test.runIf(process.platform === 'linux')("the archive's weights are mapped", async () => {
    const [{ pid }] = await server.workersOf('minilm');
    expect(readFileSync(`/proc/${pid}/maps`, 'utf8')).toMatch(/\.shared-weights\/.*\/weights$/m);
  });

  test('PredictionTime shows on the Prometheus port', async () => {
    await embed(server.inference, 0);
    await expect
      .poll(server.page)
      .toMatch(/^PredictionTime\{ModelName="minilm",Level="Model",Hostname="[^"]+",} \d/m);
  });

  test('after kill -9 the worker is back and serving', async () => {
    const [{ pid }] = await server.workersOf('minilm');
    process.kill(pid, 'SIGKILL');
    const isBack = async () =>
      (await server.workersOf('minilm')).some(
        (worker) => worker.pid !== pid && worker.status === 'READY',
      );
    await expect.poll(isBack, { timeout: 30_000 }).toBe(true);
    expectPythons(await embedAll(server.inference));
  });
});

test('the same archive serves under start', async () => {
  const { dir, env } = await frontendFolder();
  const { url, stop } = await startServer(
    ['start', '--start', '--ncs', '--dt', '--model-store', store, '--models', 'minilm.mar'],
    { cwd: dir, env: { ...env, ...KEPT_CACHE } },
  );
  expectPythons(await embedAll(url));
  await stop();
});

test('the same archive serves under dev', async () => {
  expectPythons(await embedAll((await startDev([join(store, 'minilm.mar')])).url));
});
