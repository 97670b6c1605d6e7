// Rotary positions, grouped-query heads, and a tokenizer with a start token and byte fallback.

import { beforeAll, expect, test } from 'vitest';
import { modelDir, readFixture } from '../support/files.js';
import {
  askForStream,
  askForText,
  askForTokens,
  batched,
  pythonText,
  pythonTokens,
  staggered,
  staggeredAnswers,
} from '../support/generation.js';
import { serve } from '../support/worker.js';

const { llamaTokens: CASES, llama: python } = readFixture('generators.json');
const llama = (config = undefined) =>
  serve(modelDir({ from: 'llama', handler: 'text_generation', config }));
const newText = ({ inputs, text }) => text.slice(inputs.length);
let plain, continuous;
beforeAll(async () => {
  [plain, continuous] = await Promise.all([llama(), llama({ continuousBatching: true })]);
});

test('the expected answers vary, and hold a start token, byte fallback and a leading space', () => {
  const { vocab } = readFixture('models/llama/tokenizer.json').model;
  expect(new Set(CASES.flatMap(({ newIds }) => newIds)).size).toBeGreaterThan(20);
  expect(CASES.map(({ startIds }) => startIds[0])).toEqual(CASES.map(() => vocab['<s>']));
  expect(CASES.flatMap(({ startIds }) => startIds)).toContain(vocab['<0xF0>']);
  expect(CASES.map(newText).join()).toContain('語');
  expect(CASES.map((one) => newText(one)[0])).toContain(' ');
});

test.each(CASES)("$inputs alone gets Python's tokens", async (one) => {
  expect(await batched(plain, [askForTokens(one)])).toEqual([pythonTokens(one)]);
});

test("a batch of uneven prompts gets Python's tokens and texts", async () => {
  expect(await batched(plain, CASES.map(askForTokens))).toEqual(CASES.map(pythonTokens));
  expect(await batched(plain, CASES.map(askForText))).toEqual(CASES.map(pythonText));
});

test("requests that join while others generate get Python's tokens", async () => {
  expect(await staggeredAnswers(continuous, CASES.map(askForTokens), 3)).toEqual(
    CASES.map(pythonTokens),
  );
});

test("a stream adds up to Python's text, with its spaces and no character split", async () => {
  const streams = await staggered(continuous, CASES.map(askForStream), 2);
  expect(streams.map((chunks) => chunks.join(''))).toEqual(CASES.map(newText));
  expect(streams[0].filter(Boolean).length).toBeGreaterThan(10);
});

test("with its weights mapped, it still gives Python's tokens", async () => {
  const mapped = await llama({ node: { mapWeights: true } });
  expect(await batched(mapped, CASES.map(askForTokens))).toEqual(CASES.map(pythonTokens));
});

test.each(Object.keys(python))("a request with %s gets the pipeline's answer", async (name) => {
  const { request, answer } = python[name];
  expect(await batched(plain, [request])).toEqual([answer]);
});
