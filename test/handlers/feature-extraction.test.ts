import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { modelDir, readFixture } from '../support/files.js';
import { largestDifference } from '../support/numbers.js';
import { header, json, rest, serve, startWorker } from '../support/worker.js';

const python = readFixture('expected.json').embeddings;
const encoder = (more = {}) =>
  modelDir({ from: 'encoder', handler: 'feature_extraction', ...more });
let worker;
beforeAll(async () => {
  worker = await serve(encoder());
});

test.each([
  ['mean', {}],
  [
    'cls',
    {
      files: {
        '1_Pooling/config.json':
          '{"pooling_mode_cls_token": true, "pooling_mode_mean_tokens": false}',
      },
    },
  ],
  ['max', { config: { handler: { pooling: 'max' } } }],
  ['last', { config: { handler: { pooling: 'last' } } }],
  ['unscaled', { config: { handler: { normalize: false } } }],
])("%s embeddings of a mixed batch are PyTorch's for each text alone", async (mode, model) => {
  const { responses } = await (
    await serve(encoder(model))
  ).predict(...python.map(({ text }) => rest(text)));
  responses.forEach((response, idx) =>
    expect(largestDifference(json(response), python[idx][mode])).toBeLessThan(1e-5),
  );
  expect(responses.map((response) => header(response, 'x-truncated-to-tokens'))).toEqual([
    undefined,
    undefined,
    undefined,
    undefined,
    '64',
  ]);
});

const { text, mean } = python[2];

test.each([
  ['a file with a byte-order mark and CRLF', Buffer.from(`\ufeff${text}\r\n`)],
  ['a UTF-16 file', Buffer.from(`\ufeff${text}`, 'utf16le')],
  ['JSON', { inputs: text }],
  ['JSON without a content type', Buffer.from(JSON.stringify({ inputs: text }))],
])('%s gives the embedding of its text', async (_, body) => {
  expect(largestDifference(json(await worker.one(rest(body))), mean)).toBeLessThan(1e-5);
});

test('a custom handler can import transformers.js, with nothing installed beside it', async () => {
  const source = `import { pipeline } from '@huggingface/transformers'; import { defineHandler } from 'torchserve-node';
    export const handle = defineHandler({
      initialize: ({ modelDir }) => pipeline('feature-extraction', modelDir, { subfolder: '', dtype: 'fp32', local_files_only: true }),
      inference: async (texts, embed) => (await embed(texts, { pooling: 'mean', normalize: true })).tolist(),
    });`;
  const custom = await serve(encoder({ handler: 'handler.ts', files: { 'handler.ts': source } }));
  expect(
    largestDifference(json(await custom.one(rest(python[0].text))), python[0].mean),
  ).toBeLessThan(1e-5);
});

test('a sentence-transformers module that would be left out fails the load', async () => {
  const files = { 'modules.json': '[{"type": "sentence_transformers.models.LSTM"}]' };
  expect((await startWorker(encoder({ files }))).loaded.message).toMatch(/has a LSTM module/);
});

test('a list of texts gets a list of embeddings', async () => {
  const { responses } = await worker.predict(rest({ inputs: [text, 'a'] }), rest(text));
  expect(
    largestDifference(
      [...json(responses[0]), json(responses[1])].flat(),
      [mean, python[1].mean, mean].flat(),
    ),
  ).toBeLessThan(1e-5);
});

test('words beyond a long run of spaces are not lost', async () => {
  expect(
    largestDifference(json(await worker.one(rest(' '.repeat(50_000) + text))), mean),
  ).toBeLessThan(1e-5);
});

test.each([
  [' \n', /empty/],
  [Buffer.of(0x80), /not UTF-8/],
  [{ words: 'a' }, /\{"inputs"/],
  [{ inputs: [1] }, /\{"inputs"/],
  [Buffer.from('{"inputs": "a'), /not valid JSON/],
])('%j gets a 400 alone', async (body, message) => {
  const { responses } = await worker.predict(rest(body), rest('a'));
  expect(responses.map(({ status }) => status)).toEqual([400, 200]);
  expect(json(responses[0]).message).toMatch(message);
});

test('a missing tokenizer, a length that the model cannot take, or a model that is no encoder fails the load', async () => {
  const withoutTokenizer = encoder();
  rmSync(join(withoutTokenizer, 'tokenizer.json'));
  expect((await startWorker(withoutTokenizer)).loaded.message).toMatch(/needs its tokenizer.json/);
  expect(
    (await startWorker(encoder({ config: { handler: { maxLength: 65 } } }))).loaded.message,
  ).toMatch(/maxLength must be a whole number from 8 to 64/);
  const wrongModel = encoder({
    files: { 'model.onnx': { copy: join(modelDir({ from: 'affine' }), 'model.onnx') } },
  });
  expect((await startWorker(wrongModel)).loaded.code).toBe(500);
});
