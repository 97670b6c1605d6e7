import { load } from 'js-yaml';
import { expect, test } from 'vitest';
import { configText } from '../../../src/tools/export/carry-over.js';
import { pipelineDefaults } from '../../../src/tools/export/pipeline-defaults.js';
import { checkTaskFits, taskNamed } from '../../../src/tools/export/tasks.js';
import { folderWith } from '../../support/files.js';

const defaultsOf = (task, own = {}, entry = undefined) =>
  pipelineDefaults(
    taskNamed(task),
    folderWith({
      'config.json': JSON.stringify({ task_specific_params: { 'text2text-generation': entry } }),
      'generation_config.json': JSON.stringify(own),
    }),
  );

// The numbers are those that `generate` searches with under Transformers 4.57's pipeline.
test.each([
  [{}, undefined, 4],
  [{ num_beams: 6 }, undefined, 4],
  [{ num_beams: 6 }, { num_beams: 2 }, 2],
  [{ num_beams: 6 }, { num_beams: 1 }, 6],
  [{ num_beams: 6, transformers_version: '4.27.0' }, { num_beams: 1 }, 1],
])('an encoder-decoder with %j, and %j for its task, gets %i beams', (own, entry, beams) => {
  expect(defaultsOf('text2text-generation', own, entry)).toEqual({ num_beams: beams });
});

test('a causal model gets none, and a pair of languages is recorded', () => {
  expect(defaultsOf('text-generation', { num_beams: 6 })).toBeUndefined();
  expect(defaultsOf('translation_en_to_fr')).toEqual({ src_lang: 'en', tgt_lang: 'fr' });
});

test.each([
  ['batchSize: 2\n', { num_beams: 4 }],
  ['handler:\n  top_k: 3\n', { num_beams: 4, top_k: 3 }],
  ['handler:\n  num_beams: 1\n', { num_beams: 1 }],
])("an archive's own config %j gets the beams where it has none", (text, handler) => {
  const usual = { handler: defaultsOf('text2text-generation') };
  expect(load(configText(usual, { text, values: load(text) })).handler).toEqual(handler);
});

test("an encoder-decoder's graph may be given either task, and a causal one neither", () => {
  for (const task of ['summarization', 'translation']) {
    checkTaskFits('They', 'text2text_generation', task);
    expect(() => checkTaskFits('They', 'text_generation', task)).toThrow(`not ${task}`);
  }
});
