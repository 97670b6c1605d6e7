// What a handler does with the worker's memory and classes.

import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { modelDir, ROOT } from '../support/files.js';
import { json, rest, serve } from '../support/worker.js';

const serving = (source) => serve(modelDir({ files: { 'handler.ts': source } }));

test('a buffer that is refilled right after it was returned arrives as it was', async () => {
  const worker = await serving(`const pool = Buffer.alloc(4e6);
    export const handle = (data) => data && (setImmediate(() => pool.fill(0)), [pool.fill(1)]);`);
  expect((await worker.one(rest('go'))).body.equals(Buffer.alloc(4e6, 1))).toBe(true);
});

test("a body's memory cannot be taken from the socket", async () => {
  const worker = await serving(`export const handle = (data) => data?.map(({ body }) => {
    try { structuredClone(body, { transfer: [body.buffer] }); } catch {}
    return body;
  });`);
  for (const text of ['one', 'two'])
    expect(String((await worker.one(rest(Buffer.from(text)))).body)).toBe(text);
});

test('a second copy of the package, loaded at run time, fails requests as the first does', async () => {
  const worker = await serving(`import { PredictionException as Own } from 'torchserve-node';
    const url = ${JSON.stringify(pathToFileURL(join(ROOT, 'dist/index.js')).href)};
    const { defineHandler, PredictionException } = await import(url);
    class Special extends Own {}
    export const handle = defineHandler({
      prepare(text) {
        if (text === 'refuse') throw new PredictionException('no', 422);
        if (text === 'crash') throw new Error('oops');
        return [Own === PredictionException, new Own('') instanceof Special, new Special('') instanceof Special];
      },
      inference: (batch) => batch,
    });`);
  const { responses } = await worker.predict(
    ...['refuse', 'crash', 'ok'].map((text) => rest(text)),
  );
  expect(responses.map(json)).toMatchObject([
    { code: 422, message: 'no' },
    { code: 503, message: 'Prediction failed: oops' },
    [false, false, true],
  ]);
  await expect.poll(() => worker.log()).toMatch(/Error: oops\n.*handler\.ts/);
});

test("the worker's frames in a stack name its file", async () => {
  const worker = await serving(
    `export function handle(data) { if (data) throw new Error('oops'); }`,
  );
  await worker.predict(rest('go'));
  await expect.poll(() => worker.log()).toMatch(/Error: oops[^]*dist\/worker\.js:\d+/);
});

test('replies that wait for a slow reader do not overwrite each other', async () => {
  const handler = `export const handle = (data) => data?.map(({ body }) => Buffer.alloc(1e6, body));`;
  const worker = await serve(modelDir({ files: { 'handler.ts': handler } }), {
    flags: ['--async'],
  });
  for (const letter of 'abcd') worker.send(rest(letter));
  await expect.poll(() => worker.metrics().length).toBe(4);
  for (const letter of 'abcd')
    expect((await worker.next()).responses[0].body.equals(Buffer.alloc(1e6, letter))).toBe(true);
});
