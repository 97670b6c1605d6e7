// The plain routes are held to Python elsewhere, so they give the expected values here.

import OpenAI from 'openai';
import { beforeAll, expect, test } from 'vitest';
import { postJson, startDev } from '../support/command.js';
import { modelOfTask } from '../support/costly.js';
import { withNumbersWithin } from '../support/numbers.js';

const TEXTS = ['the cat', 'a dog sat'];
let url, client;
beforeAll(async () => {
  const models = ['feature_extraction', 'text_classifier'].map(
    (task) => `${task}=${modelOfTask(task)}`,
  );
  url = `${(await startDev(models)).url}/predictions`;
  client = new OpenAI({
    baseURL: `${url}/feature_extraction/1.0/v1`,
    apiKey: 'none',
    maxRetries: 0,
  });
});
const embed = (fields) => client.embeddings.create({ model: 'any', input: TEXTS, ...fields });
const plain = async () => (await postJson(`${url}/feature_extraction`, { inputs: TEXTS })).json();

test.each([undefined, 'float'])(
  'embeddings in the format %s are those of the plain route',
  async (format) => {
    const { data, usage } = await embed({ encoding_format: format });
    const vectors = (await plain()).map((embedding, index) => ({ embedding, index }));
    expect(data).toMatchObject(withNumbersWithin(1e-6, vectors));
    expect(usage).toEqual({ prompt_tokens: 15, total_tokens: 15 });
  },
);

test('dimensions keeps the first values, at length 1 again', async () => {
  const start = (await plain())[0].slice(0, 3);
  const [{ embedding }] = (await embed({ dimensions: 3 })).data;
  expect(embedding).toEqual(
    withNumbersWithin(
      1e-6,
      start.map((value) => value / Math.hypot(...start)),
    ),
  );
  await expect(embed({ dimensions: 9999 })).rejects.toMatchObject({
    status: 400,
    param: 'dimensions',
  });
});

test.each([[[1, 2]], [[[1, 2]]]])(
  "token ids are refused, with LangChain's switch",
  async (input) => {
    await expect(embed({ input })).rejects.toMatchObject({
      status: 400,
      message: expect.stringContaining('check_embedding_ctx_length=False'),
    });
  },
);

test('a classifier with several labels does not rerank', async () => {
  const response = await postJson(`${url}/text_classifier/1.0/v1/rerank`, {
    query: 'a',
    documents: TEXTS,
  });
  expect([response.status, (await response.json()).error.code]).toEqual([404, 'unknown_url']);
});

test("a path that is not OpenAI's is answered as the model's own", async () => {
  const response = await postJson(`${url}/feature_extraction/1.0/v1/other`, { inputs: TEXTS });
  expect(await response.json()).toEqual(await plain());
});
