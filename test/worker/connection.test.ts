import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { Duplex, PassThrough } from 'node:stream';
import { expect, test } from 'vitest';
import { encodeMessage, ReplyDecoder } from '../../protocol/index.js';
import { loadMessage } from '../../src/tools/worker-client/batch.js';
import { Connection } from '../../src/worker/connection.js';
import { modelDir } from '../support/files.js';
import { rest } from '../support/worker.js';

test('a socket with no _handle is read the ordinary way, whatever the size of its chunks', async () => {
  const [toWorker, fromWorker] = [new PassThrough(), new PassThrough()];
  const socket = Duplex.from({ readable: toWorker, writable: fromWorker }).pause();
  const exitCodes = [];
  new Connection(socket, {}, (code) => exitCodes.push(code));
  const [decoder, replies] = [new ReplyDecoder(), []];
  fromWorker.on('data', (chunk) => replies.push(...decoder.push(Buffer.from(chunk))));

  const source = `export const handle = (data) => data?.map(({ body }) => body)`;
  const dir = modelDir({ files: { 'handler.ts': source } });
  const bodies = [randomBytes(1_000_000), randomBytes(3), randomBytes(200_000)];
  const bytes = Buffer.concat([
    encodeMessage(loadMessage({ name: 'model', dir, handler: 'handler.ts' }, 1)),
    ...bodies.map((body) => encodeMessage({ type: 'predict', requests: [rest(body)] })),
  ]);
  toWorker.write(bytes.subarray(0, 7));
  toWorker.write(bytes.subarray(7));

  await expect.poll(() => replies.length, { timeout: 30_000 }).toBe(4);
  const echoed = replies.slice(1).map(({ responses }, at) => responses[0].body.equals(bodies[at]));
  expect(echoed).toEqual([true, true, true]);
  await once(socket.destroy(), 'close').catch(() => undefined);
  await expect.poll(() => exitCodes).toEqual([0]);
});
