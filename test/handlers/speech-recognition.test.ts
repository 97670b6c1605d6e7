// The model is what `export` wrote for a tiny Whisper, whose window is two seconds.

import OpenAI, { toFile } from 'openai';
import { beforeAll, describe, expect, test } from 'vitest';
import { notes } from '../support/audio.js';
import { cli, startDev } from '../support/command.js';
import { fixture, folderWith, readFixture } from '../support/files.js';
import { staggeredAnswers } from '../support/generation.js';
import { withNumbersWithin } from '../support/numbers.js';
import { serve, startWorker } from '../support/worker.js';

const DIR = fixture('released/speech-1/whisper');
const python = readFixture('released/speech-1/answers.json');
const bodies = python.cases.map(({ seconds, parameters }) => ({
  inputs: notes(seconds).toString('base64'),
  parameters,
}));
const answers = python.cases.map(({ answer }) => answer);

test.each([
  ['together', 0],
  ['while others are being read', 2],
])("requests that arrive %s get the pipeline's texts and times", async (_, gap) => {
  expect(new Set(answers.map(({ text }) => text)).size).toBe(answers.length);
  const worker = await serve(DIR, { batchSize: 100 });
  expect(await staggeredAnswers(worker, bodies, gap)).toEqual(answers);
});

describe('over HTTP', () => {
  let url, client, printed;
  beforeAll(async () => {
    const server = await startDev([`whisper=${DIR}`]);
    [url, printed] = [`${server.url}/predictions/whisper`, server.curlLines.at(-1)];
    client = new OpenAI({ baseURL: printed.split(' ').at(-1), apiKey: 'none', maxRetries: 0 });
  });
  const post = (body) => fetch(url, { method: 'POST', body });
  const formOf = (fields) => {
    const form = new FormData();
    for (const [name, value] of fields)
      form.append(name, Buffer.isBuffer(value) ? new Blob([value]) : String(value));
    return form;
  };
  const transcribe = async (seconds, fields = {}) =>
    client.audio.transcriptions.create({
      model: 'any',
      file: await toFile(notes(seconds)),
      ...fields,
    });

  test('a file is read as the body, in base64, and in a form with its parameters', async () => {
    const [, plain, french] = python.cases;
    for (const body of [notes(plain.seconds), notes(plain.seconds).toString('base64')])
      expect(await (await post(body)).json()).toEqual(plain.answer);
    for (const name of ['file', 'data']) {
      const form = formOf([[name, notes(french.seconds)], ...Object.entries(french.parameters)]);
      expect(await (await post(form)).json()).toEqual(french.answer);
    }
  });

  test("the pipeline's generate_kwargs are parameters too", async () => {
    const { inputs, parameters } = bodies[3];
    const body = JSON.stringify({ inputs, parameters: { generate_kwargs: parameters } });
    expect(await (await post(body)).json()).toEqual(answers[3]);
  });

  test('a long recording needs no return_timestamps', async () => {
    expect(await (await post(notes(5))).json()).toEqual({ text: answers[6].text });
  });

  test.each([
    [{ language: 'klingon' }, /^Invalid .* the language "klingon". It knows de, en, fr/],
    [{ return_timestamps: 'word' }, /return_timestamps must be true or false/],
    [{ chunk_length_s: 30 }, /chunk_length_s is not supported/],
    [{ max_new_tokens: 45 }, /^Invalid .* 48 positions .* max_new_tokens may be 44/],
    [{ prompt: 'a <|translate|>' }, /^Invalid .* special token <\|translate\|>/],
    [{ data: notes(1) }, /several files/],
  ])('%# a request that cannot be honoured is refused', async (fields, message) => {
    const response = await post(formOf([['file', notes(1)], ...Object.entries(fields)]));
    expect([response.status, (await response.json()).message]).toEqual([
      400,
      expect.stringMatching(message),
    ]);
  });

  test("OpenAI's client transcribes and translates", async () => {
    const text = answers[1].text.trim();
    expect(await transcribe(1.6)).toEqual({ text, usage: { type: 'duration', seconds: 2 } });
    expect(await transcribe(1.6, { response_format: 'text' })).toBe(`${text}\n`);
    const file = await toFile(notes(1));
    expect(await client.audio.translations.create({ model: 'any', file })).toMatchObject({
      text: python.translation.trim(),
    });
  });

  const spoken = python.segments
    .filter(({ text }) => text.trim())
    .map((segment) => ({
      ...segment,
      start: Math.min(segment.start, 5),
      end: Math.min(segment.end, 5),
    }));

  test("verbose_json has the language, and generate's own segments", async () => {
    const fields = { response_format: 'verbose_json', timestamp_granularities: ['segment'] };
    const { language, duration, segments } = await transcribe(5, fields);
    expect([python.language, language, duration]).toEqual(['<|de|>', 'german', 5]);
    expect(segments).toMatchObject(withNumbersWithin(1e-6, spoken));
    expect(segments.every((one) => one.avg_logprob < 0 && one.no_speech_prob < 1)).toBe(true);
  });

  test('subtitles have a cue for each segment', async () => {
    const [srt, vtt] = await Promise.all(
      ['srt', 'vtt'].map((format) => transcribe(5, { response_format: format })),
    );
    expect(spoken[0]).toEqual({ start: 0.02, end: 0.96, text: '?>[e' });
    expect(srt).toMatch(/^1\n00:00:00,020 --> 00:00:00,960\n\?>\[e\n\n2\n/);
    expect(vtt).toMatch(/^WEBVTT\n\n00:00:00.020 --> 00:00:00.960\n\?>\[e\n\n00:/);
    expect([srt, vtt].map((text) => text.split(' --> ').length - 1)).toEqual([
      spoken.length,
      spoken.length,
    ]);
  });

  test.each([
    ['timestamp_granularities', ['word']],
    ['stream', true],
    ['include', ['logprobs']],
    ['language', 'xx'],
  ])("%s that cannot be honoured is the client's error, by name", async (param, value) => {
    await expect(transcribe(1, { [param]: value })).rejects.toMatchObject({ status: 400, param });
  });
});

test("a language that the model lacks fails the load, if it is the config's", async () => {
  const dir = folderWith({ '.': { copy: DIR }, 'model-config.yaml': 'handler: {language: xx}' });
  expect((await startWorker(dir)).loaded.message).toContain('does not know the language "xx"');
});

test('check refuses a setting of the checkpoint that is not implemented', async () => {
  const settings = readFixture('released/speech-1/whisper/generation_config.json');
  const changed = JSON.stringify({ ...settings, no_speech_threshold: 0.6 });
  const { code, stdout, stderr } = await cli([
    'check',
    folderWith({ '.': { copy: DIR }, 'generation_config.json': changed }),
  ]);
  expect([code, stdout + stderr]).toEqual([
    1,
    expect.stringContaining('no_speech_threshold in generation_config.json is not implemented'),
  ]);
});
