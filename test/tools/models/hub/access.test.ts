// Tokens and proxies.

import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { listen, mockHub } from '../../../support/hub.js';
import { AFFINE, ANSWER, expectAnswer, expectRefusal } from './affine.js';

const start = () => mockHub({ 'org/name': { 'model.onnx': AFFINE } });
const tokensIn = (requests) => [...new Set(requests.map(({ headers }) => headers.authorization))];

describe('a token', () => {
  test.each([
    [{}, 'Bearer stored'],
    [{ HF_TOKEN: 'given' }, 'Bearer given'],
    [{ HF_HUB_DISABLE_IMPLICIT_TOKEN: '1' }, undefined],
  ])('is stored, and with %j each request has %s', async (env, expected) => {
    const hub = await start();
    writeFileSync(join(hub.home, 'token'), 'stored\n');
    await expectAnswer(ANSWER, { ...hub.env, ...env });
    expect(tokensIn(hub.requests)).toEqual([expected]);
  });

  test('does not follow a download to another server', async () => {
    const [hub, storage] = [await start(), await start()];
    storage.commit();
    hub.fail(/resolve/, (response, { url }) =>
      response.writeHead(302, { location: storage.url + url }).end(),
    );
    await expectAnswer(ANSWER, { ...hub.env, HF_TOKEN: 'secret' });
    expect(tokensIn(hub.requests)).toEqual(['Bearer secret']);
    expect(tokensIn(storage.requests)).toEqual([undefined]);
  });

  test.each(['secret', 'secret\nmore'])(
    '%j is named by its source, and not shown',
    async (HF_TOKEN) => {
      const { env } = await start();
      const stderr = await expectRefusal(/token in HF_TOKEN/, { ...env, HF_TOKEN }, 'hf:org/other');
      expect(stderr).not.toContain('secret');
    },
  );
});

describe('a proxy', () => {
  /** It answers for the hub, and refuses tunnels. */
  async function proxyFor(hub) {
    const seen = [];
    const server = createServer((request, response) => {
      seen.push(request.url);
      hub.answer(request, response);
    }).on('connect', ({ url, headers }, socket) => {
      seen.push(`CONNECT ${url} ${headers['proxy-authorization']}`);
      socket.end('HTTP/1.1 403 Forbidden\r\n\r\n');
    });
    return { ...(await listen(server)), seen };
  }

  test('in http_proxy carries every request', async () => {
    const hub = await start();
    const { url, seen } = await proxyFor(hub);
    await expectAnswer(ANSWER, { ...hub.env, http_proxy: url });
    expect(seen.at(-1)).toBe(`${hub.url}/org/name/resolve/${hub.commit()}/model.onnx`);
    expect(hub.requests).toEqual([]);
  });

  test('is not used for a host in NO_PROXY', async () => {
    const hub = await start();
    const { url, seen } = await proxyFor(hub);
    await expectAnswer(ANSWER, { ...hub.env, http_proxy: url, NO_PROXY: '127.0.0.1' });
    expect(seen).toEqual([]);
  });

  test.each(['http://', ''])(
    'in HTTPS_PROXY, after "%s", is asked for a tunnel, and its password is not shown',
    async (scheme) => {
      const hub = await start();
      const { url, seen } = await proxyFor(hub);
      const { host } = new URL(hub.url);
      const HTTPS_PROXY = url.replace('http://', `${scheme}me:secret@`);
      const env = { ...hub.env, HF_ENDPOINT: `https://${host}`, HTTPS_PROXY };
      expect(await expectRefusal(`through the proxy ${url}:`, env)).not.toContain('secret');
      expect(seen).toEqual([`CONNECT ${host} Basic ${btoa('me:secret')}`]);
    },
  );
});
