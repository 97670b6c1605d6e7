// A fault of the real frontend: under continuous batching, a describe request never leaves the queue.

import { connect } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { pack, postJson } from '../support/command.js';
import { fixtureModel, folderWith } from '../support/files.js';
import { startStock } from '../support/torchserve.js';

test('the description is sent once, and the log gives a remedy that works', async () => {
  const store = folderWith();
  const config = { batchSize: 4, maxBatchDelay: 10, continuousBatching: true };
  await pack([fixtureModel('scripted.ts:stream', config, 'writer'), '--export-path', store]);
  const server = await startStock(store);
  const ask = (ms) =>
    postJson(
      `${server.inference}/predictions/writer`,
      { chunks: ['a'] },
      { signal: AbortSignal.timeout(ms) },
    ).then((response) => response.text());
  expect(await ask(30_000)).toBe('a');

  // An HTTP client would take a second response for the answer to its next request.
  const socket = connect(Number(new URL(server.management).port), '127.0.0.1');
  let received = '';
  socket.on('data', (chunk) => (received += chunk));
  socket.write('GET /models/writer?customized=true HTTP/1.1\r\nHost: localhost\r\n\r\n');
  await expect.poll(() => received, { timeout: 30_000 }).toContain('"customizedMetadata": {}');
  await sleep(1000);
  expect(received.match(/^HTTP\/1\.1 /gm)).toHaveLength(1);
  socket.destroy();

  await expect(ask(1000)).rejects.toThrow(/timeout/);
  await expect
    .poll(() => server.modelLog().match(/Unregister the model/g), { timeout: 30_000 })
    .toHaveLength(1);

  await fetch(`${server.management}/models/writer`, { method: 'DELETE' });
  await fetch(`${server.management}/models?url=writer.mar&initial_workers=1&synchronous=true`, {
    method: 'POST',
  });
  expect(await ask(30_000)).toBe('a');
});
