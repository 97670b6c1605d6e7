import { expect, test } from 'vitest';
import { taskOfHandler } from '../../../handlers/catalogue.js';
import { findUnsupported } from '../../../src/formats/model-dir/unsupported.js';
import { folderWith } from '../../support/files.js';

const [CAUSAL, TEXT2TEXT] = ['text_generation', 'text2text_generation'];
const [OWN, LEGACY] = ['generation_config.json', 'config.json'];

async function findings(handler, files, config = {}) {
  const texts = Object.entries(files).map(([name, json]) => [name, JSON.stringify(json)]);
  const inspection = await taskOfHandler(handler).inspection();
  return findUnsupported([inspection], folderWith(Object.fromEntries(texts)), config).map(
    ({ name, file }) => `${name} ${file}`,
  );
}

test.each([
  ['num_beams', 65, 4],
  ['early_stopping', 'soon', 'never'],
  ['guidance_scale', 1.5, 1],
  ['penalty_alpha', 0.6, 0],
  ['dola_layers', 'high', null],
  ['force_words_ids', [[5]], null],
  ['watermarking_config', { bias: 2 }, null],
  ['token_healing', true, false],
  ['cache_implementation', 'quantized', 'hybrid'],
  ['decoder_start_token_id', [0, 2], 0],
  ['bad_words_ids', [5], [[5]]],
])('%s is found at %j, in either file, and not at %j', async (name, found, harmless) => {
  for (const file of [OWN, LEGACY]) {
    expect(await findings(CAUSAL, { [file]: { [name]: found } })).toEqual([`${name} ${file}`]);
    expect(await findings(CAUSAL, { [file]: { [name]: harmless } })).toEqual([]);
  }
});

test('groups of beams are a finding, which one beam or acceptance clears', async () => {
  const beams = { num_beams: 4, length_penalty: 2, early_stopping: true, num_beam_groups: 2 };
  const files = { [OWN]: { ...beams, min_length: 56, forced_bos_token_id: 0, a_remark: 'new' } };
  expect(await findings(TEXT2TEXT, files)).toEqual([`num_beam_groups ${OWN}`]);
  expect(await findings(TEXT2TEXT, files, { handler: { num_beams: 1 } })).toEqual([]);
  const accepted = { node: { acceptUnsupported: ['num_beam_groups'] } };
  expect(await findings(TEXT2TEXT, files, accepted)).toEqual([]);
});

test('several texts are a finding only where neither beams nor draws can give them', async () => {
  const files = { [OWN]: { num_return_sequences: 3 } };
  const found = [`num_return_sequences ${OWN}`];
  expect(await findings(CAUSAL, files)).toEqual([]);
  expect(await findings(CAUSAL, files, { handler: { num_beams: 2 } })).toEqual(found);
  expect(await findings(TEXT2TEXT, files)).toEqual(found);
  expect(await findings(TEXT2TEXT, files, { handler: { num_beams: 3 } })).toEqual([]);
});

test('generation_config.json hides config.json, but for the parameters of the very task', async () => {
  const tasks = {
    summarization: { penalty_alpha: 0.6 },
    'text2text-generation': { guidance_scale: 2 },
  };
  const files = { [OWN]: {}, [LEGACY]: { token_healing: true, task_specific_params: tasks } };
  expect(await findings(CAUSAL, files)).toEqual([]);
  expect(await findings(TEXT2TEXT, files)).toEqual([`guidance_scale ${LEGACY}`]);
});

test("a config of two parts leaves to its decoder's section what it does not set", async () => {
  const config = { num_beams: 1, decoder: { num_beams: 99 }, encoder: { guidance_scale: 2 } };
  expect(await findings(TEXT2TEXT, { [LEGACY]: config })).toEqual([`num_beams ${LEGACY}`]);
});
