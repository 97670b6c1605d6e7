import { beforeAll, describe, expect, test } from 'vitest';
import { loadModel, readRecording } from '../../src/tools/testing/index.js';
import { cli, postJson, startDev } from '../support/command.js';
import { fixture, folderWith, readFixture } from '../support/files.js';
import {
  askForText,
  askForTokens,
  batched,
  pythonText,
  pythonTokens,
  staggeredAnswers,
} from '../support/generation.js';
import { withNumbersWithin } from '../support/numbers.js';
import { json, rest, serve } from '../support/worker.js';

const python = readFixture('released/export-1/answers.json');

test('a model that was packed with bundle format 1 still serves', async () => {
  const worker = await serve(fixture('released/bundle-1'));
  expect(String((await worker.one(rest([1, 2]))).body)).toBe('[[1,2],"function"]');
});

// Version 1 is whole, and version 2 is split and zipped. y = x @ [[1, 2], [3, 4]].
test.each(['affine', 'affine/1'])('the versioned bundle %s still serves', async (name) => {
  const cwd = folderWith({ 'in.json': '{"x": [[1, 1]]}' });
  const model = fixture(`released/versioned-1/${name}`);
  const { stdout } = await cli(['predict', model, 'in.json'], { cwd });
  expect(JSON.parse(stdout)).toEqual({ y: [[4, 6]] });
});

describe('an exported sentence-transformers encoder', () => {
  const texts = python.encoder.map(({ inputs }) => inputs);
  const embeddings = withNumbersWithin(
    1e-5,
    python.encoder.map(({ embedding }) => embedding),
  );

  test("still gives Python's embeddings, singly and in a batch", async () => {
    const worker = await serve(fixture('released/export-1/encoder'));
    for (const [at, text] of texts.entries())
      expect(json(await worker.one(rest(text)))).toEqual(embeddings[at]);
    expect(await batched(worker, texts)).toEqual(embeddings);
  });

  test('still gives them singly from the .mar that it was packed in', async () => {
    const { url } = await startDev([fixture('released/export-1/encoder.mar')]);
    for (const [at, inputs] of texts.entries()) {
      const response = await postJson(`${url}/predictions/encoder`, { inputs });
      expect(await response.json()).toEqual(embeddings[at]);
    }
  });

  test('still gives them in a batch from that .mar', async () => {
    const files = Object.fromEntries(texts.map((text, at) => [`${at}.txt`, text]));
    const { stdout } = await cli(
      ['predict', fixture('released/export-1/encoder.mar'), ...Object.keys(files)],
      { cwd: folderWith(files) },
    );
    expect(stdout.match(/\[[^\]]*]/g).map((list) => JSON.parse(list))).toEqual(embeddings);
  });
});

describe.each([
  ['causal', 'export-1'],
  ['t5', 'export-1'],
  ['causal', 'packed-1'],
  ['t5', 'packed-1'],
])('the %s generator of %s', (name, format) => {
  const dir = fixture(`released/${format}/${name}`);
  const cases = readFixture(`released/${format}/answers.json`)[name];
  // What was exported asks for continuous batching; `plain` has that turned off.
  let continuous, plain;
  beforeAll(async () => {
    [continuous, plain] = await Promise.all([
      serve(dir),
      serve(folderWith({ '.': { copy: dir }, 'model-config.yaml': 'continuousBatching: false' })),
    ]);
  });

  test('is compared on tokens that vary, and that depend on the prompt', () => {
    const generated = cases.map(({ newIds }) => newIds);
    expect(new Set(generated.flat()).size).toBeGreaterThan(20);
    expect(new Set(generated.map((ids) => String(ids.slice(0, 6)))).size).toBe(cases.length);
  });

  test("still gives Python's tokens singly", async () => {
    for (const one of cases)
      expect(await batched(plain, [askForTokens(one)])).toEqual([pythonTokens(one)]);
  });

  test("still gives Python's tokens and texts in a batch", async () => {
    expect(await batched(plain, cases.map(askForTokens))).toEqual(cases.map(pythonTokens));
    expect(await batched(plain, cases.map(askForText))).toEqual(cases.map(pythonText));
  });

  test.each([
    ['together', 0],
    ['while others generate', 3],
  ])(
    "still gives Python's tokens under continuous batching, to requests that arrive %s",
    async (_, gap) => {
      expect(await staggeredAnswers(continuous, cases.map(askForTokens), gap)).toEqual(
        cases.map(pythonTokens),
      );
    },
  );
});

describe('what migrate wrote', () => {
  const dir = fixture('released/migrated-1');
  const cases = readRecording(`${dir}/digits/__tests__/handle.json`);

  test.each(['digits', 'digits.mar'])("%s still gives its recording's answers", async (name) => {
    const model = await loadModel(`${dir}/${name}`);
    const samples = cases.filter(({ isSample }) => isSample);
    const responses = await model.batch(samples.map(({ bytes }) => bytes));
    expect(new Set(samples.map(({ answer }) => answer)).size).toBeGreaterThan(2);
    expect(responses.map((response) => response.json())).toEqual(
      samples.map(({ answer }) => answer),
    );
    expect(samples[0].feeds.input.dims).toEqual([1, 1, 28, 28]);
  });

  test("a vocabulary of words still gives Python's scores", async () => {
    const { text, answer } = readFixture('released/migrated-1/words.json');
    const response = await (await loadModel(`${dir}/words.mar`)).predict(text);
    expect(response.json()).toEqual(withNumbersWithin(1e-5, answer));
  });
});
