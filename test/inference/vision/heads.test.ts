import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { cli } from '../../support/command.js';
import { fixture, modelDir, readFixture } from '../../support/files.js';
import { orderedScores, withNumbersWithin } from '../../support/numbers.js';
import { json, rest, serve } from '../../support/worker.js';

const python = readFixture('heads/answers.json');
const ALREADY = /seems to give probabilities already.*function_to_apply/;

function model(handler, graph, { settings = undefined, ...configs }) {
  const files = Object.entries(configs).map(([name, value]) => [
    `${name}.json`,
    JSON.stringify(value),
  ]);
  return modelDir({
    handler,
    config: settings && { handler: settings },
    files: { 'model.onnx': { copy: fixture(`heads/${graph}.onnx`) }, ...Object.fromEntries(files) },
  });
}

async function answerOf(dir) {
  const worker = await serve(dir);
  const response = await worker.one(rest(readFileSync(fixture('images/small.png'))));
  await worker.process.kill();
  return { response, log: worker.log() };
}

describe('a classifier', () => {
  const problem = (type) => ({ config: { problem_type: type } });
  const applying = (name) => ({ settings: { function_to_apply: name } });

  test.each([
    ['multi-label', 'four-logits', problem('multi_label_classification')],
    ['regression', 'four-logits', problem('regression')],
    ['one-label', 'one-logit', {}],
    ['one-label regression', 'one-logit', problem('regression')],
    ['none', 'four-logits', applying('none')],
    ['softmax', 'softmax', applying('none')],
    ['softmax', 'logsoftmax', {}],
  ])("gives the pipeline's %s scores from %s, with no warning", async (answer, graph, files) => {
    const { response, log } = await answerOf(model('image_classifier', graph, files));
    expect(orderedScores(response.body)).toEqual(withNumbersWithin(1e-6, python[answer]));
    expect(log).not.toMatch(ALREADY);
  });

  test.each([
    ['softmax', /comes from a Softmax/],
    ['sigmoid', /comes from a Sigmoid/],
    ['exp-of-logsoftmax', /adds up to 1/],
  ])('that ends in %s is noticed by check', async (graph, sign) => {
    const { stderr } = await cli(['check', model('image_classifier', graph, {})]);
    expect(stderr).toMatch(ALREADY);
    expect(stderr).toMatch(sign);
  });
});

test("a segmenter's probabilities are passed on with function_to_apply: none", async () => {
  const settings = { function_to_apply: 'none' };
  const { response } = await answerOf(
    model('image_segmenter', 'pixel-probabilities', { settings }),
  );
  expect(json(response)).toEqual(withNumbersWithin(1e-6, python.pixels));
});

describe('a detector', () => {
  const processor = (name) => ({
    preprocessor_config: {
      image_processor_type: `${name}ImageProcessor`,
      size: { height: 32, width: 32 },
    },
  });
  const detect = (files, graph = 'queries') => answerOf(model('object_detector', graph, files));

  test.each([
    ...['Detr', 'Yolos', 'ConditionalDetr', 'DeformableDetr', 'RTDetr'].map((name) => [
      name,
      processor(name),
    ]),
    ['RTDetr', { config: { model_type: 'd_fine' } }],
    ['RTDetr', { config: { model_type: 'novel' }, settings: { function_to_apply: 'sigmoid' } }],
  ])('is decoded as %s does it, given %j', async (name, files) => {
    const { response, log } = await detect(files);
    expect(python[name]).not.toEqual([]);
    expect(json(response)).toEqual(withNumbersWithin(1e-4, python[name]));
    expect(log).not.toMatch(/read as DETR's/);
  });

  test('drops a score that equals the threshold, as the pipeline does', async () => {
    const { response } = await detect(processor('RTDetr'), 'on-threshold');
    expect(json(response)).toEqual(withNumbersWithin(1e-4, python['on-threshold']));
  });

  test.each([
    [{ config: { model_type: 'novel' } }, /novel in config.json is not implemented/],
    [{}, /No config says what kind of detector/],
  ])('of an unknown kind is read as DETR, and says so: %j', async (files, warning) => {
    const { response, log } = await detect(files);
    expect(json(response)).toEqual(withNumbersWithin(1e-4, python.Detr));
    expect(log).toMatch(warning);
  });
});
