// Beams and several texts against the Transformers pipelines, from recipes/make_beams.py.

import { readFileSync } from 'node:fs';
import { beforeAll, describe, expect, test } from 'vitest';
import { fixture, folderWith, modelDir, readFixture } from '../support/files.js';
import {
  askForStream,
  askForText,
  askForTokens,
  batched,
  staggered,
  staggeredAnswers,
} from '../support/generation.js';
import { serve } from '../support/worker.js';

const recorded = readFixture('beams.json');
const { BEAM_CASES } = process.env;
const { searches } = BEAM_CASES ? JSON.parse(readFileSync(BEAM_CASES, 'utf8')) : recorded;
const FOLDERS = {
  gpt2: 'released/export-1/causal',
  llama: 'models/llama',
  t5: 'released/export-1/t5',
  bart: 'models/bart',
};
const caseOf = (model, title) =>
  recorded.searches.find((one) => one.model === model && one.title === title);
const idsOf = (answer) => answer.map(({ generated_token_ids: ids }) => ids.join());

function serveWith(model, config = {}, files = {}) {
  const all = { node: { warmup: false }, ...config };
  if (model === 'llama')
    return serve(modelDir({ from: model, handler: 'text_generation', config: all }));
  const yaml = JSON.stringify(all);
  return serve(
    folderWith({ '.': { copy: fixture(FOLDERS[model]) }, 'model-config.yaml': yaml, ...files }),
  );
}

describe.each(Object.keys(FOLDERS))('%s', (model) => {
  const own = searches.filter((one) => one.model === model);
  let worker;
  beforeAll(async () => {
    worker = await serveWith(model, { continuousBatching: true });
  });

  test.each(own)('$title', async (one) => {
    const [tokens, texts] = await staggeredAnswers(worker, [askForTokens(one), askForText(one)], 0);
    expect(tokens, JSON.stringify(one.parameters)).toEqual(one.tokens);
    if (one.texts) expect(texts).toEqual(one.texts);
  });

  test('searches of other widths, joining at any step, change nothing', async () => {
    const answers = await staggeredAnswers(worker, own.map(askForTokens), 1);
    expect(answers).toEqual(own.map(({ tokens }) => tokens));
  });
});

test("a model's own beams are used, but not in a stream", async () => {
  const one = caseOf('t5', 'four texts');
  const own = { ...readFixture(`${FOLDERS.t5}/generation_config.json`), ...one.parameters };
  const files = { 'generation_config.json': JSON.stringify(own) };
  const worker = await serveWith('t5', { continuousBatching: true }, files);
  expect(await staggeredAnswers(worker, [one.inputs], 0)).toEqual([one.texts]);

  const [greedy] = readFixture('released/export-1/answers.json').t5;
  const parameters = { max_new_tokens: greedy.parameters.max_new_tokens };
  const [chunks] = await staggered(worker, [askForStream({ ...greedy, parameters })], 0);
  expect(chunks.join('')).toBe(greedy.text);
  expect(worker.log()).not.toMatch(/not implemented/);
});

test('an export from before beams stays greedy', async () => {
  const [{ inputs, parameters, text }] = readFixture('released/export-1/answers.json').t5;
  const limit = { max_new_tokens: parameters.max_new_tokens };
  const worker = await serve(fixture(FOLDERS.t5));
  const asked = [limit, { ...limit, num_beams: 4 }].map((given) => ({ inputs, parameters: given }));
  const [usual, searched] = await staggeredAnswers(worker, asked, 0);
  expect(usual).toEqual([{ generated_text: text }]);
  expect(searched).not.toEqual(usual);
});

describe('a causal model', () => {
  let worker;
  beforeAll(async () => {
    worker = await serveWith('gpt2');
  });
  const tokensFor = async (inputs, parameters) =>
    (await batched(worker, [askForTokens({ inputs, parameters })]))[0];

  test("draws its beams with Transformers' chances", async () => {
    const [{ inputs, parameters, chances }] = recorded.draws;
    const draws = 1500;
    const asked = Array.from({ length: draws }, (_, seed) =>
      askForTokens({ inputs, parameters: { ...parameters, seed } }),
    );
    const pairs = (await batched(worker, asked)).map(([{ generated_token_ids: ids }]) =>
      ids.slice(-2).join(),
    );
    expect(Object.keys(chances)).toEqual(expect.arrayContaining([...new Set(pairs)]));
    for (const [pair, chance] of Object.entries<number>(chances)) {
      const share = pairs.filter((one) => one === pair).length / draws;
      const deviation = Math.sqrt((chance * (1 - chance)) / draws);
      expect(Math.abs(share - chance), pair).toBeLessThan(4 * deviation + 1 / draws);
    }
  });

  test.each([1, 4])('with %i beams, a seed gives the same three different texts', async (beams) => {
    const parameters = { num_beams: beams, num_return_sequences: 3, max_new_tokens: 12, seed: 5 };
    const texts = idsOf(await tokensFor('a', parameters));
    expect(new Set(texts).size).toBe(3);
    expect(idsOf(await tokensFor('a', parameters))).toEqual(texts);
    const others = idsOf(await tokensFor('a', { ...parameters, seed: 6 }));
    expect(others.filter((text) => texts.includes(text))).toEqual([]);
  });

  test("a list's draws are grouped by prompt, and padded with the end token", async () => {
    // Each token ends the text or is 41, at about even odds.
    const others = Array.from({ length: 400 }, (_, id) => id).filter(
      (id) => id !== 40 && id !== 41,
    );
    const parameters = { num_return_sequences: 8, seed: 1, temperature: 50, max_new_tokens: 20 };
    const answer = await tokensFor(['a', 'b'], {
      ...parameters,
      suppress_tokens: others,
      eos_token_id: 40,
    });
    expect(answer.map(({ length }) => length)).toEqual([8, 8]);
    const groups = answer.map(idsOf);
    expect(groups.map((texts) => [...new Set(texts.map(parseFloat))])).toEqual([[65], [66]]);
    for (const texts of groups) {
      expect(texts.filter((text) => !/^\d+(,41)*(,40)+$/.test(text))).toEqual([]);
      expect(new Set(texts.map(({ length }) => length)).size).toBe(1);
      expect(texts.some((text) => text.endsWith('40,40'))).toBe(true);
    }
  });

  test.each([
    [{ num_beams: 65 }, /num_beams must be a whole number from 1 to 64/],
    [{ num_beams: 2, num_return_sequences: 3 }, /num_return_sequences is 3.*num_beams is 2/],
    [{ do_sample: false, num_return_sequences: 2 }, /num_return_sequences is 2.*or sampling/],
    [{ temperature: 0, num_return_sequences: 2 }, /num_return_sequences is 2.*or sampling/],
    [{ num_beams: 4, num_beam_groups: 2 }, /no group beam search/],
    [{ early_stopping: 'always' }, /early_stopping must be true, false or "never"/],
    [{ num_beams: 2, stream: true }, /num_beams must be 1 in a stream/],
    [{ num_return_sequences: 2, stream: true }, /num_return_sequences must be 1 in a stream/],
    [{ truncation: true }, /truncation is not supported/],
    [
      { num_beams: 2, max_new_tokens: 1, forced_eos_token_id: 5, suppress_tokens: [5] },
      /No token can be drawn/,
    ],
    [{ num_return_sequences: 64 }, /2112 inputs.*node.maxInputs allows 2048/, Array(33).fill('a')],
  ])('%j gets a 400 alone', async (parameters, message, inputs = 'a') => {
    const sound = caseOf('gpt2', 'four texts');
    expect(await batched(worker, [{ inputs, parameters }, askForTokens(sound)])).toEqual([
      expect.objectContaining({ code: 400, message: expect.stringMatching(message) }),
      sound.tokens,
    ]);
  });
});
