import { copyFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { cpuQuota } from '../../../src/inference/onnx/cpu-quota.js';
import { fixture, modelDir, readFixture } from '../../support/files.js';
import { largestDifference } from '../../support/numbers.js';
import { json, rest, serve } from '../../support/worker.js';

const PYTHON = readFixture('models/products/answers.json');
const [CORES, HALF] = [cpuQuota(), cpuQuota() >> 1];
const HANDLER = `import { openModel } from 'torchserve-node/onnx';
  export default class {
    async initialize(context) { this.model = await openModel(context); }
    async handle([{ body }]) {
      const x = { type: 'float32', dims: [1, 64], data: Float32Array.from(body) };
      return [{ threads: this.model.threads, row: (await this.model.run(x)).by_matmul.data }];
    }
  }`;

const model = (config = {}) =>
  modelDir({
    config,
    files: { 'handler.ts': HANDLER, 'model.onnx': { copy: fixture('models/products/plain.onnx') } },
  });

/** Each time, the answer must be right too. */
async function threadsOf(worker) {
  const { threads, row } = json(await worker.one(rest(PYTHON.x[0])));
  expect(largestDifference(row, PYTHON.plain.by_matmul[0])).toBeLessThan(1e-3);
  return threads;
}

async function until(worker, threads) {
  const end = Date.now() + 20_000;
  while ((await threadsOf(worker)) !== threads) expect(Date.now()).toBeLessThan(end);
}

describe.runIf(process.platform === 'linux' && CORES > 1)("a model's threads", () => {
  test.each([{}, { shareWeights: true }])(
    'follow its workers up and down, with %j',
    async (node) => {
      const dir = model({ node });
      const first = await serve(dir);
      expect(await threadsOf(await serve(model()))).toBe(CORES);
      expect(await threadsOf(first)).toBe(CORES);

      const second = await serve(dir);
      expect(await threadsOf(second)).toBe(HALF);
      await until(first, HALF);
      await second.process.kill();
      await until(first, CORES);
    },
  );

  test('stay as the config gives them', async () => {
    const dir = model({ node: { threads: CORES } });
    await serve(dir);
    expect(await threadsOf(await serve(dir))).toBe(CORES);
  });

  test('stay as they are where the model could only be opened again as another', async () => {
    const dir = model();
    const first = await serve(dir);
    copyFileSync(fixture('models/products/blocks.onnx'), join(dir, 'model.onnx'));
    await serve(dir);
    await expect.poll(() => first.log(), { timeout: 10_000 }).toMatch(/keeps its.*has changed/);
    expect(await threadsOf(first)).toBe(CORES);
  });
});
