import { expect, test } from 'vitest';
import { fixture, modelDir, readFixture } from '../../support/files.js';
import { askForStream, askForText, askForTokens, pythonText } from '../../support/generation.js';
import { withNumbersWithin } from '../../support/numbers.js';
import { json, rest, serve, startWorker } from '../../support/worker.js';

const handlerWith = (code) => ({
  'handler.ts': `import { asText, fieldOf } from 'torchserve-node';
    import { openModel, toTensor } from 'torchserve-node/onnx';
    import { loadTokenizer, padEncodings, pool } from 'torchserve-node/text';
    import { defineStages, wrapBuiltIn } from 'torchserve-node/handlers';
    export const handle = ${code};`,
});
const { embeddings } = readFixture('expected.json');
const { llamaTokens } = readFixture('generators.json');

test('a wrapped encoder takes another request and gives another answer, and a bad one fails alone', async () => {
  const files = handlerWith(`wrapBuiltIn('feature_extraction', {
    initialize: () => 'v1',
    request: (body) => ({ inputs: asText(fieldOf(body, 'doc', 'text'), 'doc.text') }),
    answer: (vector, body, version) => ({ id: fieldOf(body, 'id'), vector, version }),
  })`);
  const worker = await serve(modelDir({ from: 'encoder', files }));
  const bodies = embeddings.map(({ text }, id) =>
    Buffer.from(JSON.stringify({ id, doc: { text } })),
  );
  const { responses } = await worker.predict(rest({ doc: 7 }), ...bodies.map((body) => rest(body)));
  expect(responses.map(json)).toEqual([
    expect.objectContaining({ code: 400, message: expect.stringContaining('"doc.text"') }),
    ...embeddings.map(({ mean }, id) => ({
      id,
      vector: withNumbersWithin(1e-5, mean),
      version: 'v1',
    })),
  ]);
});

test("a wrapped generator's whole answer is changed, and its stream is not", async () => {
  const files = handlerWith(
    `wrapBuiltIn('text_generation', { answer: (results) => ({ results }) })`,
  );
  const worker = await serve(modelDir({ from: 'llama', files }));
  const [one] = llamaTokens;
  expect(json(await worker.one(rest(askForText(one))))).toEqual({ results: pythonText(one) });
  const frames = await worker.frames(rest(askForStream(one)));
  expect(frames.map(({ responses }) => responses[0].body).join('')).toBe(
    one.text.slice(one.inputs.length),
  );
});

test('truncate cuts a prompt to its first tokens', async () => {
  const worker = await serve(modelDir({ from: 'llama', handler: 'text_generation' }));
  const one = llamaTokens.find(({ startIds }) => startIds.length >= 4);
  const { inputs, parameters } = askForTokens(one);
  const longer = {
    inputs: `${inputs} and more`,
    parameters: { ...parameters, truncate: one.startIds.length },
  };
  expect(json(await worker.one(rest(longer)))).toEqual([
    { generated_token_ids: [...one.startIds, ...one.newIds] },
  ]);
});

test('a name that is no built-in fails the load with those that are', async () => {
  const { loaded } = await startWorker(
    modelDir({ files: handlerWith(`wrapBuiltIn('classifier', {})`) }),
  );
  expect(loaded.message).toMatch(/no built-in "classifier".*image_classifier/);
});

test('a second text model runs from a subfolder, on texts that are padded together', async () => {
  const files = {
    second: { copy: fixture('models/encoder') },
    ...handlerWith(`defineStages({
      initialize: async (context) => ({
        model: await openModel(context, 'second/model.onnx'),
        own: await loadTokenizer(context),
        tokenizer: await loadTokenizer(context, { folder: 'second' }),
      }),
      preprocess: async (texts, { model, tokenizer }) =>
        padEncodings(await Promise.all(texts.map((text) => tokenizer.encode(text))), model, tokenizer),
      postprocess(outputs, { feeds: { attention_mask: mask } }) {
        const { data, dims: [rows, length, width] } = Object.values(outputs)[0];
        return Array.from({ length: rows }, (_, row) => pool(
          { type: 'float32', dims: [length, width], data: data.subarray(row * length * width) },
          mask.data.subarray(row * length, (row + 1) * length).filter(Boolean).length, 'mean'));
      },
    })`),
  };
  const worker = await serve(modelDir({ from: 'llama', files }));
  expect(json(await worker.one(rest(embeddings.map(({ text }) => text))))).toEqual(
    withNumbersWithin(
      1e-5,
      embeddings.map(({ unscaled }) => unscaled),
    ),
  );
});

test.each([
  [`toTensor([[1, 2]], 'int64')`, 'takes float32, and was given int64'],
  [
    `({ type: 'float32', dims: [1, 2], data: Int32Array.of(1, 2) })`,
    'takes float32, whose data must be Float32Array, and is Int32Array',
  ],
  ['[[1, 2]]', 'takes float32, as {type, dims, data}'],
])('a feed of %s names its input', async (feed, message) => {
  const files = handlerWith(`defineStages({
    initialize: async (context) => ({ model: await openModel(context) }),
    preprocess: () => ({}),
    inference: (_, { model }) => model.run({ x: ${feed} }),
    postprocess: (outputs) => outputs,
  })`);
  const worker = await serve(modelDir({ from: 'affine', files }));
  expect((await worker.predict(rest(1))).message).toContain(`The input "x" ${message}`);
});
