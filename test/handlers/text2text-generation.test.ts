// test/released/formats.test.ts compares this model's tokens, singly and in batches.

import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { fixture, folderWith, readFixture } from '../support/files.js';
import {
  askForStream,
  askForText,
  askForTokens,
  batched,
  pythonText,
  pythonTokens,
  staggered,
} from '../support/generation.js';
import { json, rest, serve, startWorker } from '../support/worker.js';

const CASES = readFixture('released/export-1/answers.json').t5;
const python = readFixture('generators.json').t5;
const t5 = (config = {}) =>
  folderWith({
    '.': { copy: fixture('released/export-1/t5') },
    'model-config.yaml': JSON.stringify(config),
  });
let worker;
beforeAll(async () => {
  worker = await serve(t5());
});

test.each(Object.keys(python))("a request with %s gets the pipeline's answer", async (name) => {
  const { request, answer } = python[name];
  expect(await batched(worker, [request])).toEqual([answer]);
});

test('plain text is decoded greedily, up to the end token', async () => {
  const ending = CASES.filter(
    ({ newIds, parameters }) => newIds.length < parameters.max_new_tokens,
  );
  const texts = ending.map(({ inputs }) => inputs);
  expect(texts.length).toBeGreaterThan(1);
  expect(await batched(worker, texts)).toEqual(ending.map(pythonText));
});

test("streams that join while others generate add up to the pipeline's texts", async () => {
  const continuous = await serve(t5({ continuousBatching: true }));
  const streams = await staggered(continuous, CASES.map(askForStream), 2);
  expect(streams.map((chunks) => chunks.join(''))).toEqual(CASES.map(({ text }) => text));
  expect(streams[0].filter(Boolean).length).toBeGreaterThan(10);
});

test("with its weights mapped, it still gives Python's tokens", async () => {
  const mapped = await serve(t5({ node: { mapWeights: true } }));
  expect(await batched(mapped, CASES.map(askForTokens))).toEqual(CASES.map(pythonTokens));
});

test('a text that is too long for the encoder gets a 400 alone', async () => {
  const { responses } = await worker.predict(rest('a '.repeat(600)), rest(askForText(CASES[0])));
  expect(responses.map(json)).toEqual([
    expect.objectContaining({ code: 400, message: expect.stringMatching(/takes 512 tokens/) }),
    pythonText(CASES[0]),
  ]);
});

test('a missing encoder fails the load, and is named', async () => {
  const dir = t5();
  rmSync(join(dir, 'encoder_model.onnx'));
  expect((await startWorker(dir)).loaded).toMatchObject({
    code: 500,
    message: expect.stringContaining('encoder_model.onnx'),
  });
});
