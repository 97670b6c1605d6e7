// OpenAI's own client, on a tiny Llama. recipes/make_chat.py wrote what Python answers.

import { readFileSync } from 'node:fs';
import OpenAI from 'openai';
import { beforeAll, describe, expect, test } from 'vitest';
import { postJson, startDev } from '../support/command.js';
import { fixture, modelDir, readFixture } from '../support/files.js';
import { withNumbersWithin } from '../support/numbers.js';
import { json, rest, serve } from '../support/worker.js';

const python = readFixture('chat/answers.json');
const { messages, replies } = python;
const templateOf = (style) => readFileSync(fixture(`chat/${style}.jinja`), 'utf8');
const llama = (files, config = {}, handler = 'text_generation') =>
  modelDir({
    from: '../packed/llama',
    handler,
    config,
    files: { './': { copy: fixture('packed/tokenizer') }, ...files },
  });

describe.each(Object.entries(python.prompts))('a template in the style of %s', (style, cases) => {
  const [template, settings] = [
    templateOf(style),
    readFixture('packed/tokenizer/tokenizer_config.json'),
  ];
  test.each([
    [
      'its own file, saved on Windows',
      { 'chat_template.jinja': `\ufeff${template.replaceAll('\n', '\r\n')}` },
    ],
    [
      'the config',
      { 'tokenizer_config.json': JSON.stringify({ ...settings, chat_template: template }) },
    ],
  ])("gives Python's tokens from %s", async (_, files) => {
    const worker = await serve(llama(files, { handler: { maxLength: 256 } }));
    for (const { messages: inputs, ids, error } of cases) {
      const parameters = { max_new_tokens: 1, return_tensors: true };
      const reply = await worker.predict(rest({ inputs, parameters }));
      if (error) expect([reply.code, reply.message]).toEqual([400, expect.stringContaining(error)]);
      else if (ids.length >= 256) expect(reply.code).toBe(400);
      else expect(json(reply.responses[0])[0].generated_token_ids.slice(0, -1)).toEqual(ids);
    }
  });
});

/** Fails in the third step after it is told to. */
const FAILING = `
  import { InferenceSession } from 'onnxruntime-node';
  import { defineGenerator } from 'torchserve-node/text';
  const { run } = InferenceSession.prototype;
  let left = Infinity;
  InferenceSession.prototype.run = function (...given) {
    if (left-- <= 0) throw new Error('The device is gone');
    return run.apply(this, given);
  };
  const generate = defineGenerator('causal', { openAi: true });
  export const handle = (data, context) => (data?.[0]?.body && (left = 3), generate(data, context));`;

describe('over HTTP', () => {
  let url, client;
  const clientOf = (name) =>
    new OpenAI({ baseURL: `${url}/predictions/${name}/1.0/v1`, apiKey: 'none', maxRetries: 0 });
  beforeAll(async () => {
    const files = { 'chat_template.jinja': templateOf('mistral') };
    const batching = { continuousBatching: true, batchSize: 8, maxBatchDelay: 1 };
    const failing = llama({ ...files, 'handler.ts': FAILING }, batching, 'handler.ts');
    const server = await startDev([
      `llama=${llama(files, batching)}`,
      `bare=${llama({})}`,
      `failing=${failing}`,
    ]);
    url = server.url;
    client = clientOf('llama');
    expect(server.curlLines).toContain(`# Base URL for OpenAI clients: ${client.baseURL}`);
  });
  const chat = (fields, to = client) =>
    to.chat.completions.create({
      model: 'any',
      messages,
      temperature: 0,
      max_tokens: 20,
      ...fields,
    });
  const textOf = async (fields) => (await chat(fields)).choices[0].message.content;
  const chunksOf = async (fields, to = client) => {
    const chunks = [];
    for await (const chunk of await chat({ ...fields, stream: true }, to)) chunks.push(chunk);
    return chunks;
  };
  const joined = (chunks) => chunks.map(({ choices }) => choices[0]?.delta.content ?? '').join('');
  const [, lettered] = replies;

  test.each(replies)(
    "%# a reply, its logprobs and its usage are Python's",
    async ({ fields, text, logprobs, promptTokens }) => {
      const { choices, usage } = await chat({ ...fields, logprobs: true, top_logprobs: 2 });
      const [{ message, logprobs: own, finish_reason: reason }] = choices;
      expect([message.content, reason]).toEqual([text, 'length']);
      expect(own.content.map(({ logprob }) => logprob)).toEqual(withNumbersWithin(1e-3, logprobs));
      expect(own.content.every(({ top_logprobs: top }) => top.length === 2)).toBe(true);
      expect(usage).toMatchObject({
        prompt_tokens: promptTokens,
        completion_tokens: 20,
        total_tokens: promptTokens + 20,
      });
    },
  );

  test('text parts, the developer role, nulls and idle fields change nothing', async () => {
    const parts = ['Who is', ' Zoë?'].map((text) => ({ type: 'text', text }));
    const same = [
      { ...messages[0], role: 'developer' },
      { role: 'user', content: parts },
    ];
    const idle = {
      user: 'ada',
      tools: [],
      stop: null,
      store: true,
      max_tokens: null,
      max_completion_tokens: 20,
    };
    expect(await textOf({ ...lettered.fields, ...idle, messages: same })).toBe(lettered.text);
  });

  test('a stream has the role first, then the text, the reason and the usage', async () => {
    const chunks = await chunksOf({ ...lettered.fields, stream_options: { include_usage: true } });
    expect(chunks[0].choices[0].delta.role).toBe('assistant');
    expect(joined(chunks)).toBe(lettered.text);
    expect(chunks.flatMap(({ choices }, at) => (choices[0]?.finish_reason ? at : []))).toEqual([
      chunks.length - 2,
    ]);
    expect(chunks.at(-1)).toMatchObject({ choices: [], usage: { completion_tokens: 20 } });
    const raw = await postJson(`${client.baseURL}/chat/completions`, {
      messages,
      max_tokens: 2,
      stream: true,
    });
    expect(raw.headers.get('content-type')).toContain('text/event-stream');
    expect(await raw.text()).toMatch(/^(data: \{.*\}\n\n)+data: \[DONE\]\n\n$/);
  });

  test('a stop string is left out, also where it spans chunks', async () => {
    const stop = lettered.text.slice(9, 12);
    const [before, fields] = [
      lettered.text.split(stop)[0],
      { ...lettered.fields, stop: ['zzz', stop] },
    ];
    expect((await chat(fields)).choices).toMatchObject([
      { message: { content: before }, finish_reason: 'stop' },
    ]);
    expect(joined(await chunksOf(fields))).toBe(before);
  });

  test('a seed repeats its n different draws', async () => {
    const draws = async (seed) =>
      (await chat({ temperature: 1, n: 3, seed })).choices.map(({ message }) => message.content);
    const [first, again, other] = await Promise.all([5, 5, 6].map(draws));
    expect(again).toEqual(first);
    expect(new Set([...first, ...other]).size).toBe(6);
  });

  test('a second turn finds the first in the cache', async () => {
    const first = await chat(lettered.fields);
    const { usage } = await chat({ messages: [...messages, first.choices[0].message] });
    expect(usage.prompt_tokens_details.cached_tokens).toBeGreaterThanOrEqual(
      lettered.promptTokens - 25,
    );
  });

  test("a completion is Python's, with and without its prompt", async () => {
    const fields = {
      model: 'any',
      prompt: 'the house',
      temperature: 0,
      max_tokens: 20,
      ...lettered.fields,
    };
    const { text, logprobs } = python.completion;
    expect((await client.completions.create({ ...fields, logprobs: 0 })).choices).toMatchObject([
      { text, logprobs: { token_logprobs: withNumbersWithin(1e-3, logprobs) } },
    ]);
    const { choices } = await client.completions.create({
      ...fields,
      echo: true,
      prompt: ['a', 'the house'],
    });
    expect(choices[1]).toMatchObject({ index: 1, text: `the house${text}` });
  });

  test.each([
    [{ tools: [{ type: 'function', function: { name: 'f' } }] }, 'tools'],
    [{ reasoning_effort: 'high' }, 'reasoning_effort'],
    [{ temperature: 3 }, 'temperature'],
    [{ logit_bias: { 99999: 1 } }, 'logit_bias'],
    [{ max_tokens: 5000 }, 'messages'],
    [{ messages: [{ role: 'user', content: [{ type: 'image_url' }] }] }, 'messages[0].content[0]'],
    [{ messages: [{ role: 'tool', content: 'x' }] }, 'messages[0].role'],
  ])('%j is a 400 that names its field', async (fields, param) => {
    await expect(chat(fields)).rejects.toMatchObject({
      status: 400,
      type: 'invalid_request_error',
      param,
    });
  });

  test('a model without a template says so, and a route that it lacks is a 404', async () => {
    await expect(chat({}, clientOf('bare'))).rejects.toThrow('has no chat template');
    await expect(client.embeddings.create({ model: 'any', input: 'a' })).rejects.toMatchObject({
      status: 404,
    });
  });

  test('a failure halfway through a stream is raised by the client', async () => {
    const stream = await chat({ ...lettered.fields, stream: true }, clientOf('failing'));
    let text = '';
    const read = async () => {
      for await (const { choices } of stream) text += choices[0].delta.content;
    };
    await expect(read()).rejects.toBeInstanceOf(OpenAI.APIError);
    expect([text.length > 0, lettered.text.startsWith(text)]).toEqual([true, true]);
  });

  test('the list of models has this one', async () => {
    expect((await client.models.list()).data).toMatchObject([{ id: 'llama', object: 'model' }]);
  });

  test.each(python.plain)(
    '%# the plain route answers messages as the pipeline does',
    async ({ messages: inputs, answer }) => {
      const parameters = { do_sample: false, max_new_tokens: 8 };
      expect(
        await (await postJson(`${url}/predictions/llama`, { inputs, parameters })).json(),
      ).toEqual(answer);
    },
  );
});
