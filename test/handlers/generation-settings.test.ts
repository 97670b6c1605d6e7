// Each setting against the Transformers pipeline's answer, from recipes/make_generation_settings.py.

import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { fixture, folderWith, readFixture } from '../support/files.js';
import { askForText, askForTokens, batched, staggeredAnswers } from '../support/generation.js';
import { json, rest, serve } from '../support/worker.js';

const { cases } = readFixture('generation-settings.json');
const FOLDERS = { bart: 'models/bart', gpt2: 'released/export-1/causal' };
const tokensOf = ({ ids }) => [{ generated_token_ids: ids }];
const textOf = ({ text }) => [{ generated_text: text }];
const caseOf = (model, title) => cases.find((one) => one.model === model && one.title === title);

/** `files` adds keys to the model's JSON files. Null removes a file, and "-" a key. */
function serveWith(model, files = {}, config = {}) {
  const dir = folderWith({
    '.': { copy: fixture(FOLDERS[model]) },
    'model-config.yaml': JSON.stringify({ node: { warmup: false }, ...config }),
  });
  for (const [file, changes] of Object.entries<object>(files)) {
    const path = join(dir, file);
    const merged = { ...JSON.parse(readFileSync(path, 'utf8')), ...changes };
    const text = JSON.stringify(merged, (_, value) => (value === '-' ? undefined : value));
    if (changes) writeFileSync(path, text);
    else rmSync(path);
  }
  return serve(dir);
}

describe.each(Object.keys(FOLDERS))('%s', (model) => {
  const own = cases.filter((one) => one.model === model);
  const requested = own.filter(({ files }) => !files);
  let worker;
  beforeAll(async () => {
    worker = await serveWith(model);
  });

  test.each(requested)('in a request: $title', async (one) => {
    const answers = await batched(worker, [askForTokens(one), askForText(one)]);
    expect(answers).toEqual([tokensOf(one), textOf(one)]);
  });

  test('requests of other lengths and settings, joining at any step, change nothing', async () => {
    expect(await batched(worker, requested.map(askForTokens))).toEqual(requested.map(tokensOf));
    const continuous = await serveWith(model, {}, { continuousBatching: true });
    const answers = await staggeredAnswers(continuous, requested.map(askForTokens), 2);
    expect(answers).toEqual(requested.map(tokensOf));
  });

  test.each(own.filter(({ files }) => files))('in its files: $title', async (one) => {
    const changed = await serveWith(model, one.files);
    const answers = await batched(changed, [askForTokens(one), askForText(one)]);
    expect(answers).toEqual([tokensOf(one), textOf(one)]);
    expect(changed.log()).not.toMatch(/not implemented/);
  });

  test.each([
    [{ forced_bos_token_id: 9999 }, /forced_bos_token_id has the token id 9999/],
    [{ decoder_start_token_id: 9999 }, /decoder_start_token_id has the token id 9999/],
    [{ sequence_bias: [[[5, 9999], 1]] }, /sequence_bias has the token id 9999/],
    [{ bad_words_ids: [5] }, /bad_words_ids must be a list of lists/],
    [{ guidance_scale: 2 }, /guidance_scale is not supported/],
    [{ forced_decoder_ids: [[1, 5]] }, /forced_decoder_ids is not supported/],
    [
      { do_sample: true, max_new_tokens: 1, forced_eos_token_id: 5, suppress_tokens: [5] },
      /No token can be drawn/,
    ],
  ])('%j gets a 400 alone', async (parameters, message) => {
    const [sound] = requested;
    const { responses } = await worker.predict(
      rest({ inputs: sound.inputs, parameters }),
      rest(askForTokens(sound)),
    );
    expect(responses.map(json)).toEqual([
      expect.objectContaining({ code: 400, message: expect.stringMatching(message) }),
      tokensOf(sound),
    ]);
  });
});

test("settings under handler: count as those of a request, and outrank the model's beams", async () => {
  const one = caseOf('gpt2', 'min_length after a prefix');
  const files = { 'generation_config.json': { num_beams: 4, length_penalty: 2 } };
  const handler = { ...one.parameters, early_stopping: true };
  const worker = await serveWith('gpt2', files, { handler });
  expect(await batched(worker, [one.inputs])).toEqual([textOf(one)]);
  expect(worker.log()).not.toMatch(/not (implemented|supported)/);
});

test('a model that asks for what cannot be done still loads, and its log says what', async () => {
  const one = caseOf('bart', "the checkpoint's forced first token");
  const worker = await serveWith('bart', {}, { handler: { num_return_sequences: 4, min_p: 7 } });
  expect(await batched(worker, [askForTokens(one)])).toEqual([tokensOf(one)]);
  expect(worker.log()).toMatch(
    /min_p must be .* not 7.*acceptUnsupported: \[num_return_sequences, min_p\]/,
  );
});
