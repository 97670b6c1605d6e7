import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { inspectionsOf, taskOfHandler } from '../../../handlers/catalogue.js';
import { findUnsupported } from '../../../src/formats/model-dir/unsupported.js';
import { cli } from '../../support/command.js';
import { fixture, folderWith, modelDir } from '../../support/files.js';
import { jsonFolder } from '../../support/pictures.js';
import { rest, serve } from '../../support/worker.js';

async function findingsOf(files, handler = 'image_classifier') {
  const inspections = await inspectionsOf(taskOfHandler(handler));
  return findUnsupported(inspections, jsonFolder(files), {}).map(({ name }) => name);
}

const of = (name, settings = {}) => ({ image_processor_type: name, ...settings });

test.each([
  [of('DonutImageProcessor', { do_thumbnail: true }), ['DonutImageProcessor', 'do_thumbnail']],
  [{ feature_extractor_type: 'ImageGPTFeatureExtractor' }, ['ImageGPTFeatureExtractor']],
  [of('constructorImageProcessor'), ['constructorImageProcessor']],
  [of('ViTImageProcessor', { auto_map: { AutoImageProcessor: 'own.Own' } }), ['auto_map']],
  [of('ViTImageProcessor', { resample: 9, size: 'big' }), ['size', 'resample']],
  [of('ViTImageProcessor', { image_std: [1, 0, 1] }), ['image_std']],
  [of('ViTImageProcessorFast', { resample: 1 }), ['resample']],
  [of('ViTImageProcessorFast', { do_center_crop: true, crop_size: 9 }), ['do_center_crop']],
  [of('PerceiverImageProcessor', { size: 300 }), ['do_center_crop']],
  [of('DetrImageProcessor', { pad_size: { height: 9, width: 9 } }), ['pad_size']],
  [
    of('TimmWrapperImageProcessor', { data_config: { interpolation: 'random' } }),
    ['interpolation'],
  ],
  [{ size: 32, do_resize: true, do_normalize: true }, []],
])('the processor %j is reported for %j', async (config, names) => {
  expect(await findingsOf({ 'preprocessor_config.json': config })).toEqual(names);
});

test('a processor with no class is reported if the model type has none that is known', async () => {
  const files = { 'preprocessor_config.json': { size: 32 }, 'config.json': { model_type: 'glpn' } };
  expect(await findingsOf(files)).toEqual(['glpn']);
});

test('a detector is reported if neither its processor nor its type says how it scores', async () => {
  const typed = (type) => ({ 'config.json': { model_type: type } });
  expect(await findingsOf(typed('novel'), 'object_detector')).toEqual(['novel']);
  expect(await findingsOf(typed('table-transformer'), 'object_detector')).toEqual([]);
  expect(await findingsOf({}, 'object_detector')).toEqual([]);
});

test('pack refuses an unknown processor, and the worker serves it with a warning', async () => {
  const files = { 'preprocessor_config.json': JSON.stringify(of('OwnImageProcessor')) };
  const dir = modelDir({ from: 'classifier', handler: 'image_classifier', files });
  const refusal = /OwnImageProcessor in preprocessor_config.json is not implemented/;
  const { code, stderr } = await cli(['pack', dir], { cwd: folderWith() });
  expect([code, stderr]).toEqual([1, expect.stringMatching(refusal)]);

  const worker = await serve(dir);
  const { body } = await worker.one(rest(readFileSync(fixture('images/small.png'))));
  expect(Object.keys(JSON.parse(body))).toHaveLength(5);
  await expect.poll(() => worker.log()).toMatch(refusal);
});
