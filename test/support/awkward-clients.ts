// What odd requests and clients that do not read come to, which must be the same behind the frontend and behind `dev`.

import { once } from 'node:events';
import { request } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { postJson } from './command.js';
import { fixtureModel, modelDir } from './files.js';

const SHOWING = `export const handle = (data, context) => data && [{
  pid: process.pid,
  path: context.getRequestHeader(0, 'url_path'),
  fields: Object.fromEntries(Object.entries(data[0]).map(([name, value]) => [name, Buffer.isBuffer(value) ? { bytes: String(value) } : value])),
}];`;

export const awkwardModels = () => ({
  showing: modelDir({ name: 'showing', files: { 'handler.ts': SHOWING } }),
  plain: fixtureModel('scripted.ts:stream', undefined, 'plain'),
  continuous: fixtureModel(
    'scripted.ts:stream',
    { continuousBatching: true, batchSize: 2, maxBatchDelay: 1 },
    'continuous',
  ),
  overlapping: fixtureModel('scripted.ts:stream', { asyncCommunication: true }, 'overlapping'),
});

/** The response, of which no more is read than the system's buffers take. */
export async function unreadResponse(url, script) {
  const headers = { 'content-type': 'application/json' };
  const sent = request(url, { method: 'POST', headers, agent: false });
  onTestFinished(() => void sent.destroy());
  const [response] = await once(sent.end(JSON.stringify(script)), 'response');
  return response;
}

export function testAwkwardClients(baseUrl: () => string) {
  const send = (type, body, path = '/predictions/showing') =>
    fetch(baseUrl() + path, { method: 'POST', headers: { 'content-type': type }, body });
  const shown = async (type, body, path?) => (await send(type, body, path)).json();
  const MULTIPART = 'multipart/form-data; boundary=B';
  const onePart = (headers) => `--B\r\n${headers}\r\n\r\n[1]\r\n--B--\r\n`;
  const DISPOSITION = 'Content-Disposition: form-data';
  const bytes = { bytes: '[1]' };

  test.each([
    ['name="é"; filename="a.txt"', bytes],
    ['name="é"; filename=""', bytes],
    ['name="é"; filename="a"\r\nContent-Type: ', bytes],
    ['name="é"; filename="a"\r\nContent-Type: Text/Plain; charset=utf-8', '[1]'],
    ['name="é"; filename=""\r\nContent-Type: text/plain', '[1]'],
    [`name="é"; filename*=UTF-8''a\r\nContent-Type: application/json`, [1]],
    ['name="é"\r\nContent-Type: application/json', bytes],
  ])('the part with %j arrives as %j', async (headers, value) => {
    const { fields } = await shown(MULTIPART, onePart(`${DISPOSITION}; ${headers}`));
    expect(fields).toEqual({ é: value });
  });

  test.each([
    DISPOSITION,
    `${DISPOSITION}; filename="a"`,
    `${DISPOSITION}; name=""`,
    'Content-Disposition: attachment; name="a"',
    'Content-Type: text/plain',
  ])('the nameless part with %j is refused, and the worker lives', async (headers) => {
    const { pid } = await shown('text/plain', 'x');
    const response = await send(MULTIPART, onePart(headers));
    expect([response.status, await response.json()]).toMatchObject([
      500,
      { type: 'ErrorDataDecoderException', message: expect.stringMatching(/name/) },
    ]);
    expect(await shown('text/plain', 'x')).toMatchObject({ pid });
  });

  test('a field with no value is empty, unless it ends a form', async () => {
    const [a, b, c] = [{ bytes: '' }, { bytes: '1' }, { bytes: '' }];
    expect((await shown('application/x-www-form-urlencoded', 'a&b=1&c')).fields).toEqual({ a, b });
    const { fields } = await shown('text/plain', 'x', '/models/showing/invoke?a&b=1&c');
    expect(fields).toEqual({ a, b, c, body: 'x' });
  });

  test('a path is percent-decoded', async () => {
    const { path } = await shown('text/plain', 'x', '/predictions/%73howing/1.0/a%20b+%C3%A9');
    expect(path).toBe('a b+é');
  });

  test.each(['plain', 'continuous', 'overlapping'])(
    'a client that does not read does not hold up the model %s, and can read everything later',
    async (model) => {
      const url = `${baseUrl()}/predictions/${model}`;
      const response = await unreadResponse(url, { count: 24, size: 2 ** 20 });
      const running = async () => (await postJson(url, { running: true })).text();
      await expect.poll(running, { timeout: 20_000 }).toBe('0');
      expect((await buffer(response)).length).toBe(24 * 2 ** 20);
    },
  );
}
