// A hub in trouble.

import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { mockHub } from '../../../support/hub.js';
import { AFFINE, ANSWER, expectAnswer, expectRefusal } from './affine.js';

const start = () => mockHub({ 'org/name': { 'model.onnx': AFFINE } });
const blobsOf = (hub) => readdirSync(join(hub.cache, 'models--org--name/blobs'));
const downloadsOf = (hub) => hub.requests.filter(({ url }) => url.includes('/resolve/'));
const refuse =
  (status, headers = {}) =>
  (response) =>
    response.writeHead(status, headers).end();
const sendStart = (response, then = () => undefined) =>
  response.writeHead(200, { 'content-length': AFFINE.length }).write(AFFINE.subarray(0, 40), then);
// A connection that closes at once may take the unread bytes with it.
const cut = (response) => sendStart(response, () => void setTimeout(() => response.destroy(), 500));

describe('a 429', () => {
  test.each([
    [/revision/, { 'retry-after': '1' }],
    [/tree/, { ratelimit: '"api";r=0;t=1' }],
    [/resolve/, { 'retry-after': '1' }],
  ])('at %s with %j is tried again after that wait', async (route, headers) => {
    const hub = await start();
    hub.failOnce(route, refuse(429, headers));
    await expectAnswer(ANSWER, hub.env);
    const [first, second] = hub.requests.filter(({ url }) => route.test(url));
    expect(second.at - first.at).toBeGreaterThan(990);
  });

  test('that lasts is not blamed on the name', async () => {
    const hub = await start();
    hub.fail(/./, refuse(429, { 'retry-after': '0' }));
    const stderr = await expectRefusal(/^error: .*429: too many requests.*5 tries/m, hub.env);
    expect(stderr).not.toContain('Check the name');
    expect(hub.requests).toHaveLength(5);
  });

  test('that asks for an hour is not waited for', async () => {
    const hub = await start();
    hub.fail(/./, refuse(429, { 'retry-after': '3600' }));
    await expectRefusal(/Try again in 3600 s/, hub.env);
  });
});

describe('a download', () => {
  test('that is cut goes on from where it stopped', async () => {
    const hub = await start();
    hub.failOnce(/resolve/, cut);
    expect(await expectAnswer(ANSWER, hub.env)).toContain(
      `model.onnx was cut, with 40 of ${AFFINE.length} bytes fetched`,
    );
    expect(downloadsOf(hub).map(({ headers }) => headers.range)).toEqual([undefined, 'bytes=40-']);
  });

  test('starts anew from a server that ignores the range', async () => {
    const hub = await start();
    hub.failOnce(/resolve/, cut);
    hub.fail(/resolve/, (response) => response.end(AFFINE));
    await expectAnswer(ANSWER, hub.env);
  });

  test('that is always cut fails with its name, and leaves nothing in the cache', async () => {
    const hub = await start();
    hub.fail(/resolve/, cut);
    await expectRefusal(/^error: .*model.onnx was cut, with 40 of .*Gave up/m, hub.env);
    expect(blobsOf(hub)).toEqual([]);
  });

  test.each(['model.onnx', 'config.json'])('of %s with a wrong byte is refused', async (name) => {
    const files = { 'model.onnx': AFFINE, 'config.json': Buffer.from('{"a": 1}') };
    const hub = await mockHub({ 'org/name': files });
    const spoiled = Buffer.from(files[name]);
    spoiled[spoiled.length - 2] ^= 1;
    hub.failOnce(new RegExp(name), (response) => response.end(spoiled));
    await expectRefusal(
      new RegExp(`${name} sent a file that does not have the size and hash`),
      hub.env,
    );
    await expectAnswer(ANSWER, hub.env);
    expect(hub.fetched).toContain(name);
  });

  test('that is slow shows its progress, and is no stall', async () => {
    const hub = await start();
    hub.fail(/resolve/, (response) => {
      let sent = 0;
      const timer = setInterval(() => {
        response.write(AFFINE.subarray(sent, ++sent));
        if (sent === AFFINE.length) response.end();
      }, 6500 / AFFINE.length);
      response.once('close', () => clearInterval(timer));
    });
    const stderr = await expectAnswer(ANSWER, { ...hub.env, HF_HUB_DOWNLOAD_TIMEOUT: '4' });
    expect(stderr).toMatch(/^Fetching org\/name\/model.onnx\n +\d+%/m);
    expect(downloadsOf(hub)).toHaveLength(1);
  });
});

describe('a stall', () => {
  test('in a download ends at the timeout, and the rest is fetched', async () => {
    const hub = await start();
    hub.failOnce(/resolve/, (response) => sendStart(response));
    expect(await expectAnswer(ANSWER, { ...hub.env, HF_HUB_DOWNLOAD_TIMEOUT: '2' })).toContain(
      'sent nothing for 2 s (HF_HUB_DOWNLOAD_TIMEOUT), with 40 of',
    );
  });

  test('costs a cached model one timeout', async () => {
    const hub = await start();
    await expectAnswer(ANSWER, hub.env);
    hub.requests.length = 0;
    hub.fail(/./, () => undefined);
    expect(await expectAnswer(ANSWER, { ...hub.env, HF_HUB_ETAG_TIMEOUT: '2' })).toMatch(
      /sent nothing for 2 s .*using the copy fetched before/,
    );
    expect(hub.requests).toHaveLength(1);
  });
});

test.each([
  ['hf:org/other', /answered 401. Check the name; .* HF_TOKEN/],
  ['hf:org/name@v9', /answered 404. The model has no such branch, tag or commit/],
])('%s is refused at the first answer', async (model, message) => {
  const hub = await start();
  await expectRefusal(message, hub.env, model);
  expect(hub.requests).toHaveLength(1);
});

test("a network's sign-in page is not taken for the hub", async () => {
  const hub = await start();
  hub.fail(/./, (response) => response.end('<html>'));
  await expectRefusal(/did not answer with JSON/, hub.env);
});
