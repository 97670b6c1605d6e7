import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { loadModel } from '../../src/tools/testing/load-model.js';
import { folderWith, hasSharedData, sharedData } from '../support/files.js';
import { exported, pipeline } from '../support/real-models.js';

const source = (name) => readFileSync(sharedData(`cases/bart/${name}`));

/** The tiny BART, with more settings in each of its two configs. */
function bartWith(config, generation) {
  const adding = (name, more) => JSON.stringify({ ...JSON.parse(String(source(name))), ...more });
  const copied = ['model.safetensors', 'tokenizer.json', 'tokenizer_config.json'];
  return folderWith({
    ...Object.fromEntries(copied.map((name) => [name, source(name)])),
    'config.json': adding('config.json', config),
    'generation_config.json': adding('generation_config.json', generation),
  });
}

test.runIf(hasSharedData)(
  'export keeps hidden the settings of config.json that generation_config.json hides',
  async () => {
    const hidden = { no_repeat_ngram_size: 1, prefix: 'In short: ' };
    const { dir, report } = await exported(bartWith(hidden, { max_length: 40 }));
    expect(report).toMatch(/^Verified against/m);
    expect(readFileSync(join(dir, 'generation_config.json'), 'utf8')).not.toContain('ngram');
  },
);

test.runIf(hasSharedData)("a checkpoint's own max_new_tokens is verified, and kept", async () => {
  const cases = JSON.parse(String(readFileSync(sharedData('cases/cases.json'))));
  const { request, right } = cases.find(({ model }) => model === 'bart');
  const { max_new_tokens: limit, ...parameters } = request.parameters;
  const checkpoint = bartWith({}, { max_new_tokens: limit });
  const { dir, report } = await exported(checkpoint);
  expect(report).toMatch(/^Verified against/m);
  const model = await loadModel(dir);
  const answerWith = async (given) =>
    (await model.predict({ ...request, parameters: given })).json();
  expect(await answerWith({ ...parameters, num_beams: 1 })).toEqual(right);
  // Unasked, the pipeline searches with four beams.
  expect([await answerWith(parameters)]).toEqual(
    await pipeline('text2text-generation', checkpoint, [[request.inputs, request.parameters]]),
  );
});
