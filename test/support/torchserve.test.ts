import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { workersReady } from './torchserve.js';

async function managementWith(minWorkers, statuses) {
  const description = [{ minWorkers, workers: statuses.map((status) => ({ status })) }];
  const server = createServer((_, response) => response.end(JSON.stringify(description)));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return `http://127.0.0.1:${server.address().port}`;
}

test.each([
  [0, [], '0 of 1'],
  [2, ['READY'], '1 of 2'],
  [1, ['UNLOADING'], '0 of 1'],
])(
  'with minWorkers %i and the workers %j, a model is not ready',
  async (least, statuses, count) => {
    await expect(workersReady(await managementWith(least, statuses), 'm', 0)).rejects.toThrow(
      count,
    );
  },
);

test('a model is ready once all its workers are', async () => {
  const management = await managementWith(2, ['READY', 'READY']);
  await expect(workersReady(management, 'm', 0)).resolves.toBeUndefined();
});
