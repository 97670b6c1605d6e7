import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';

/** A server on loopback for one test. `answer(body, response, index)` replies; `seen` has each request. */
export async function mockServer(answer, server = createServer(), scheme = 'http') {
  const seen = [];
  const load = { now: 0, most: 0, connections: 0 };
  server.on('connection', () => load.connections++);
  server.on('request', async (request, response) => {
    const entry = { headers: request.headers, body: '' };
    const index = seen.push(entry) - 1;
    load.most = Math.max(load.most, ++load.now);
    response.on('finish', () => load.now--);
    entry.body = await text(request);
    await answer(entry.body, response, index);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const close = () => {
    server.close();
    server.closeAllConnections();
  };
  onTestFinished(close);
  const url = `${scheme}://127.0.0.1:${server.address().port}/predictions/model`;
  return { url, seen, load, close };
}

/** Holds every request until `count` of them are waiting at once, and none after that. */
export function gateFor(count) {
  let open;
  const opened = new Promise((resolve) => (open = resolve));
  return () => (--count === 0 && setTimeout(open, 100), opened);
}
