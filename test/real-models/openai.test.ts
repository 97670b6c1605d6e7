// Real models behind a stock TorchServe with tokens on, through clients that get only a base URL and a key.

import { createReadStream, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import { embed, generateText, Output, streamText } from 'ai';
import OpenAI from 'openai';
import { zodResponseFormat } from 'openai/helpers/zod';
import { beforeAll, describe, expect, test } from 'vitest';
import { z } from 'zod';
import { outputOf, pack, postJson } from '../support/command.js';
import { folderWith } from '../support/files.js';
import { withNumbersWithin } from '../support/numbers.js';
import { exported, pipeline, script } from '../support/real-models.js';
import { startStock } from '../support/torchserve.js';

const MODELS = {
  chat: 'HuggingFaceTB/SmolLM2-135M-Instruct',
  embed: 'sentence-transformers/all-MiniLM-L6-v2',
  rerank: 'cross-encoder/ms-marco-MiniLM-L6-v2',
  whisper: 'openai/whisper-tiny',
};
const QUESTIONS = ['What is the capital of France?', 'And of Italy?', 'Which of them is older?'];
const SENTENCES = [
  'The weather is very nice today, and we are going to the park.',
  'Please call me tomorrow morning before you leave for work.',
  'My brother is reading a book about the history of America.',
  'Thank you very much for your help with this project.',
];
const ASKED = {
  model: 'chat',
  messages: [{ role: 'user', content: QUESTIONS[0] }],
  temperature: 0,
};
const City = z.object({ name: z.enum(['Paris', 'Rome']), is_capital: z.boolean() });

const recordings = folderWith();
let address, apiKey, expected, chatReferences, speeches;
const baseOf = (name) => `${address}/predictions/${name}/1.0/v1`;
const clientOf = (name) => new OpenAI({ baseURL: baseOf(name), apiKey, maxRetries: 0 });
const transcribe = (path, more = {}) =>
  clientOf('whisper').audio.transcriptions.create({ file: createReadStream(path), ...more });

async function converted(from, name, ...flags) {
  await outputOf('ffmpeg', ['-v', 'error', '-y', '-i', from, ...flags, join(recordings, name)]);
  return join(recordings, name);
}

async function spoken(text, name, voice = 'en-us') {
  const raw = join(recordings, `raw-${name}`);
  await outputOf('espeak-ng', ['-v', voice, '-s', '140', '-w', raw, text]);
  return converted(raw, name, '-ar', '16000');
}

beforeAll(async () => {
  const store = folderWith();
  await Promise.all(
    [['chat'], ['whisper', 'embed', 'rerank']].map(async (names) => {
      for (const name of names) {
        const flags = ['--model-name', name, '--archive-format', 'zip-store'];
        await pack([(await exported(MODELS[name])).dir, ...flags, '--export-path', store]);
      }
    }),
  );
  speeches = await Promise.all(SENTENCES.map((text, at) => spoken(text, `${at}.wav`)));
  chatReferences = await script('chat_turns.py', MODELS.chat, 'One, two,', ...QUESTIONS);
  const [{ text }] = await pipeline('automatic-speech-recognition', MODELS.whisper, [
    [speeches[0], {}],
  ]);
  expected = {
    reply: chatReferences.replies[0],
    streamed: chatReferences.replies[0],
    completion: chatReferences.completion,
    parsed: { name: 'Paris', is_capital: expect.any(Boolean) },
    embedding: withNumbersWithin(1e-4, await script('sentence.py', MODELS.embed, 'Hello.')),
    models: ['chat'],
    text: text.trim(),
    refused: 'tools',
  };
  ({ inference: address, apiKey } = await startStock(store, { hasTokens: true }));
});

describe('clients', () => {
  test('a wrong key is turned away', async () => {
    const client = new OpenAI({ baseURL: baseOf('chat'), apiKey: 'wrong', maxRetries: 0 });
    await expect(client.models.list()).rejects.toMatchObject({ status: 400 });
  });

  test("OpenAI's for Python", async () => {
    expect(await script('openai_client.py', address, apiKey, speeches[0])).toEqual(expected);
  });

  test("OpenAI's for Node", async () => {
    const { chat, completions, models } = clientOf('chat');
    const first = async (call) => (await call).choices[0];
    const short = { ...ASKED, max_completion_tokens: 24 };
    const shaped = { ...ASKED, response_format: zodResponseFormat(City, 'city') };
    const tools = [{ type: 'function', function: { name: 'f' } }];
    expect({
      reply: (await first(chat.completions.create(short))).message.content,
      streamed: await chat.completions.stream(short).finalContent(),
      completion: (await first(completions.create({ prompt: 'One, two,', temperature: 0 }))).text,
      parsed: (await first(chat.completions.parse(shaped))).message.parsed,
      embedding: (await clientOf('embed').embeddings.create({ input: 'Hello.' })).data[0].embedding,
      models: (await models.list()).data.map(({ id }) => id),
      text: (await transcribe(speeches[0])).text,
      refused: await chat.completions.create({ ...ASKED, tools }).catch(({ param }) => param),
    }).toEqual(expected);
  });

  test("the Vercel AI SDK's", async () => {
    const providerOf = (name) =>
      createOpenAICompatible({
        name,
        baseURL: baseOf(name),
        apiKey,
        supportsStructuredOutputs: true,
      });
    const asked = { model: providerOf('chat')('chat'), prompt: QUESTIONS[0], temperature: 0 };
    const short = { ...asked, maxOutputTokens: 24 };
    const model = providerOf('embed').embeddingModel('embed');
    const { reply, streamed, parsed, embedding } = expected;
    expect({
      reply: (await generateText(short)).text,
      streamed: await streamText(short).text,
      parsed: (await generateText({ ...asked, output: Output.object({ schema: City }) })).output,
      embedding: (await embed({ model, value: 'Hello.' })).embedding,
    }).toEqual({ reply, streamed, parsed, embedding });
  });
});

describe('SmolLM2', () => {
  test("each turn has Transformers' greedy reply, and reads only what is new", async () => {
    const messages = [];
    let before = 0;
    for (const [turn, content] of QUESTIONS.entries()) {
      messages.push({ role: 'user', content });
      const asked = { ...ASKED, messages, max_tokens: 24 };
      const { choices, usage } = await clientOf('chat').chat.completions.create(asked);
      expect(choices[0].message.content).toBe(chatReferences.replies[turn]);
      expect(usage.prompt_tokens).toBe(chatReferences.lengths[turn]);
      expect(usage.prompt_tokens_details.cached_tokens).toBeGreaterThanOrEqual(before);
      messages.push(choices[0].message);
      before = usage.prompt_tokens;
    }
  });

  test('of 50 sampled structured answers, all that finish are valid', async () => {
    const Person = z.strictObject({
      name: z.string().max(20),
      age: z.int().min(18).max(99),
      mood: z.enum(['glad', 'sad']).nullable(),
      pets: z.array(z.strictObject({ kind: z.string(), share: z.number().min(0).max(1) })).max(2),
    });
    const { choices } = await clientOf('chat').chat.completions.create({
      messages: [{ role: 'user', content: 'Make up a person with pets, as JSON.' }],
      response_format: zodResponseFormat(Person, 'person'),
      ...{ n: 50, seed: 1, temperature: 1, max_tokens: 120 },
    });
    const finished = choices.filter((one) => one.finish_reason === 'stop');
    const answers = finished.map(({ message }) => message.content);
    expect(new Set(answers).size).toBeGreaterThan(25);
    expect(answers.filter((text) => !Person.safeParse(JSON.parse(text)).success)).toEqual([]);
  });
});

test("rerank gives sentence-transformers' scores, the best first", async () => {
  const query = 'What is the weather like?';
  const documents = [...SENTENCES, 'It rains. '.repeat(400), 'Café 世界'];
  const pairs = JSON.stringify(documents.map((document) => [query, document]));
  const results = (await script('cross_encoder.py', MODELS.rerank, pairs))
    .map((score, index) => ({ index, relevance_score: score }))
    .sort((a, b) => b.relevance_score - a.relevance_score);
  const headers = { authorization: `Bearer ${apiKey}` };
  const response = await postJson(`${baseOf('rerank')}/rerank`, { query, documents }, { headers });
  expect((await response.json()).results).toEqual(withNumbersWithin(1e-3, results));
});

describe('Whisper', () => {
  test("on 16 kHz WAV, texts and times are the pipeline's", async () => {
    const long = await spoken([...SENTENCES, ...SENTENCES.toReversed()].join(' '), 'long.wav');
    expect(readFileSync(long).length).toBeGreaterThan(31 * 32_000);
    const german = await spoken('Guten Morgen, wie geht es Ihnen heute?', 'de.wav', 'de');
    const cases = [
      ...speeches.map((path) => [path, {}]),
      [speeches[1], { return_timestamps: true, generate_kwargs: { num_beams: 1 } }],
      [long, { return_timestamps: true }],
      [german, {}],
      [german, { generate_kwargs: { language: 'german', task: 'translate' } }],
    ];
    const answers = await pipeline('automatic-speech-recognition', MODELS.whisper, cases);
    const headers = { authorization: `Bearer ${apiKey}` };
    const ours = cases.map(async ([path, parameters]) => {
      const body = { inputs: readFileSync(path, 'base64'), parameters };
      return (await postJson(`${address}/predictions/whisper`, body, { headers })).json();
    });
    expect(await Promise.all(ours)).toEqual(answers);
  });

  const wordsOf = (text) => text.toLowerCase().match(/[a-z]+/g) ?? [];
  /** Words that were said and not written, or written and not said. */
  async function mistakesIn(paths) {
    const heard = await Promise.all(paths.map((path) => transcribe(path)));
    return heard.flatMap(({ text }, at) => {
      const [said, written] = [wordsOf(SENTENCES[at]), wordsOf(text)];
      const missed = said.filter((word) => !written.includes(word));
      return [...missed, ...written.filter((word) => !said.includes(word))];
    });
  }

  test.each([
    ['wav', '-ar 44100 -ac 2 -c:a pcm_s24le'],
    ['flac', '-ar 48000 -ac 2'],
    ['mp3', '-ar 22050 -b:a 96k'],
    ['ogg', '-ar 44100 -ac 2 -c:a libvorbis -q:a 6'],
    ['opus', '-ar 48000 -b:a 64k'],
    ['m4a', '-ar 44100 -b:a 128k'],
    ['webm', '-ar 48000 -b:a 64k'],
  ])('%s with %s is as accurate, to within a word', async (type, flags) => {
    const paths = speeches.map((path, at) =>
      converted(path, `as-${at}.${type}`, ...flags.split(' ')),
    );
    const [usual, own] = [await mistakesIn(speeches), await mistakesIn(await Promise.all(paths))];
    expect(usual.length).toBeLessThan(12);
    expect(own.length, `${own} beside ${usual}`).toBeLessThanOrEqual(usual.length + 2);
  });
});
