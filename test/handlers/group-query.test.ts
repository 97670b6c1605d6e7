// GroupQueryAttention takes each row's tokens for the first in its cache, so its padding goes on the right.

import { readFileSync } from 'node:fs';
import { beforeAll, expect, test } from 'vitest';
import { fixture, modelDir, readFixture } from '../support/files.js';
import { askForTokens, batched, pythonTokens, staggeredAnswers } from '../support/generation.js';
import { serve } from '../support/worker.js';

const { cases } = readFixture('group-query.json');
const [requests, answers] = [cases.map(askForTokens), cases.map(pythonTokens)];
let worker;
beforeAll(async () => {
  const config = { continuousBatching: true };
  worker = await serve(modelDir({ from: 'group-query', handler: 'text_generation', config }));
});

test("a batch of uneven prompts gets Python's tokens", async () => {
  expect(readFileSync(fixture('models/group-query/model.onnx'), 'latin1')).toContain(
    'GroupQueryAttention',
  );
  const plain = await serve(modelDir({ from: 'group-query', handler: 'text_generation' }));
  expect(await batched(plain, requests)).toEqual(answers);
});

test("requests that join while others generate, and again from their cached prompts, get Python's tokens", async () => {
  expect(await staggeredAnswers(worker, requests, 2)).toEqual(answers);
  expect(await staggeredAnswers(worker, requests, 1)).toEqual(answers);
});
