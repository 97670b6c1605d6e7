import { buffer } from 'node:stream/consumers';
import { finished } from 'node:stream/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { beforeAll, expect, test } from 'vitest';
import { peakMemoryOf } from '../../../src/tools/worker-client/peak-memory.js';
import {
  awkwardModels,
  testAwkwardClients,
  unreadResponse,
} from '../../support/awkward-clients.js';
import { postJson, startDev } from '../../support/command.js';

const MB = 2 ** 20;
let server;
beforeAll(async () => {
  server = await startDev(Object.values(awkwardModels()));
});

testAwkwardClients(() => server.url);

test('a client that never reads is disconnected, and memory does not follow its stream', async () => {
  const url = `${server.url}/predictions/plain`;
  const before = peakMemoryOf(server.child.pid);
  const response = await unreadResponse(url, { count: 600, size: MB });
  const next = await postJson(url, { count: 1 }, { signal: AbortSignal.timeout(40_000) });
  expect(await next.text()).toBe('0 ');
  expect(peakMemoryOf(server.child.pid) - before).toBeLessThan(300 * MB);
  await expect(finished(response.resume())).rejects.toThrow('aborted');
  await expect.poll(server.log).toContain('a client that stopped reading was disconnected');
});

test('the limit is on all clients together, and the one furthest behind goes', async () => {
  const url = `${server.url}/predictions/plain`;
  const furthest = await unreadResponse(url, { count: 60, size: MB });
  const other = await unreadResponse(url, { count: 30, size: MB });
  await (await postJson(url, { count: 1 })).text();
  expect((await buffer(other)).length).toBe(30 * MB);
  await expect(finished(furthest.resume())).rejects.toThrow('aborted');
});

test('a client that reads more slowly than the model writes gets all of a stream over the limit', async () => {
  const response = await unreadResponse(`${server.url}/predictions/plain`, {
    count: 120,
    size: MB,
  });
  let size = 0;
  for await (const chunk of response) {
    if (size < 30 * MB && (size % MB) + chunk.length >= MB) await sleep(100);
    size += chunk.length;
  }
  expect(size).toBe(120 * MB);
});
