// A model's workers under a stock frontend, as it is scaled and unregistered.

import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { cpuQuota } from '../../src/inference/onnx/cpu-quota.js';
import { pack } from '../support/command.js';
import { fixture, folderWith, readFixture } from '../support/files.js';
import { largestDifference } from '../support/numbers.js';
import { startStock, workersReady } from '../support/torchserve.js';

const PYTHON = readFixture('models/products/answers.json');
const HANDLER = `import { openModel } from 'torchserve-node/onnx';
  export default class {
    async initialize(context) { this.model = await openModel(context); }
    async handle([{ body }]) {
      const x = { type: 'float32', dims: [1, 64], data: Float32Array.from(body) };
      return [{ pid: process.pid, threads: this.model.threads, row: (await this.model.run(x)).by_matmul.data }];
    }
  }`;

test('its threads fit the cores throughout, and its one copy of the weights goes with it', async () => {
  const cwd = folderWith({
    'handler.ts': HANDLER,
    'model.onnx': { copy: fixture('models/products/plain.onnx') },
    'model-config.yaml': 'node:\n  shareWeights: true\n',
  });
  const store = join(
    await pack(['.', '--model-name', 'm', '--export-path', folderWith()], { cwd }),
    '..',
  );
  const cores = cpuQuota();
  // The frontend's own default is a worker for each core.
  const workers = Math.min(cores, 4);
  const server = await startStock(store, { properties: { default_workers_per_model: workers } });

  const threads = async () => {
    const found = new Map();
    for (let count = 0; count < 3 * workers; count++) {
      const request = {
        method: 'POST',
        headers: { 'Content-Type': 'application/json' },
        body: JSON.stringify(PYTHON.x[0]),
      };
      const answer = await (await fetch(`${server.inference}/predictions/m`, request)).json();
      expect(largestDifference(answer.row, PYTHON.plain.by_matmul[0])).toBeLessThan(1e-3);
      found.set(answer.pid, answer.threads);
    }
    return [...found.values()];
  };
  const expectFit = (count) =>
    expect
      .poll(threads, { timeout: 20_000, interval: 300 })
      .toEqual(Array(count).fill(Math.floor(cores / count)));
  const scale = async (count) => {
    await fetch(`${server.management}/models/m?min_worker=${count}&synchronous=true`, {
      method: 'PUT',
    });
    await workersReady(server.management, 'm');
    await expectFit(count);
  };
  await expectFit(workers);
  await scale(1);
  await scale(workers);

  const files = (await server.workersOf('m')).map(
    ({ pid }) => /\/\S*packed\/weights$/m.exec(readFileSync(`/proc/${pid}/maps`, 'utf8'))[0],
  );
  expect(new Set(files).size).toBe(1);
  expect(existsSync(files[0])).toBe(true);
  await fetch(`${server.management}/models/m`, { method: 'DELETE' });
  await expect.poll(() => existsSync(files[0])).toBe(false);
});
