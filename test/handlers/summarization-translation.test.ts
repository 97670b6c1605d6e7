// The two tasks against their Transformers pipelines, from recipes/make_beams.py.

import { describe, expect, test } from 'vitest';
import { fixture, folderWith, readFixture } from '../support/files.js';
import { askForText, askForTokens, batched } from '../support/generation.js';
import { serve } from '../support/worker.js';

const { tasks } = readFixture('beams.json');
const T5 = 'released/export-1/t5';
const caseOf = (title) => tasks.find((one) => one.task === 'translation' && one.title === title);

function serveAs({ task, own, task_params: entries }, handler = {}, tokenizer = {}) {
  const changed = (file, values) => ({
    [file]: JSON.stringify({ ...readFixture(`${T5}/${file}`), ...values }),
  });
  const manifest = readFixture(`${T5}/MAR-INF/MANIFEST.json`);
  return serve(
    folderWith({
      '.': { copy: fixture(T5) },
      'model-config.yaml': JSON.stringify({ node: { warmup: false }, handler }),
      ...changed('MAR-INF/MANIFEST.json', { model: { ...manifest.model, handler: task } }),
      ...changed('config.json', { task_specific_params: entries }),
      ...changed('generation_config.json', own),
      ...changed('tokenizer_config.json', tokenizer),
    }),
  );
}

describe.each(['summarization', 'translation'])('%s', (task) => {
  test.each([
    ['with entries in task_specific_params', 'task_params'],
    ['with beams of its own, and no entry', 'own'],
  ])("a model %s gives the pipeline's answers", async (_, files) => {
    const cases = tasks.filter((one) => one.task === task && one[files]);
    const worker = await serveAs(cases[0]);
    expect(await batched(worker, cases.map(askForText))).toEqual(cases.map(({ texts }) => texts));
    expect(await batched(worker, cases.map(askForTokens))).toEqual(cases.map((one) => one.tokens));
    expect(worker.log()).not.toMatch(/not (implemented|supported)/);
  });
});

test('the config chooses the languages, and what the model cannot do gets a 400', async () => {
  const [french, fromGerman] = [caseOf('a target language'), caseOf('both languages')];
  const worker = await serveAs(french, { tgt_lang: 'fr' });
  const ask = (more, inputs = french.inputs) => ({
    inputs,
    parameters: { max_new_tokens: 12, ...more },
  });
  const refusal = (message) =>
    expect.objectContaining({ code: 400, message: expect.stringMatching(message) });
  expect(
    await batched(worker, [
      ask({}),
      ask({ src_lang: 'de' }),
      ask({ src_lang: 'de', tgt_lang: 'en' }),
      ask({ truncation: 'do_not_truncate' }, caseOf('truncation').inputs),
    ]),
  ).toEqual([
    french.texts,
    fromGerman.texts,
    refusal(/ask for de to en, and the model translates en to de, en to fr, de to fr/),
    refusal(/too long for the model, which takes 512 tokens.*"truncation": true/),
  ]);
});

test.each([
  [{ tgt_lang: 'ro' }, {}, /ask for any language to ro/],
  [{ src_lang: 5 }, {}, /handler.src_lang must be a language code/],
  [
    {},
    { tokenizer_class: 'NllbTokenizer', src_lang: 'a' },
    /translation does not support NllbTokenizer/,
  ],
])('a translator with %j and %j does not load', async (handler, tokenizer, message) => {
  await expect(serveAs(caseOf('its entry'), handler, tokenizer)).rejects.toThrow(message);
});
