import { join } from 'node:path';
import { expect, test } from 'vitest';
import { fittingTask } from '../../../src/tools/models/fitting-task.js';
import { cli } from '../../support/command.js';
import { fixture, folderWith, hasSharedData, sharedData } from '../../support/files.js';

const head = (name) => fixture(`endings/${name}.onnx`);

test.each([
  ['linear-10', 'image_classifier'],
  ['log-softmax-64', 'image_classifier'],
  ['temperature-10', 'image_classifier'],
  ['pooled-5', 'image_classifier'],
  ['linear-64', 'base_handler'],
  ['pooled-24', 'base_handler'],
  ['unit-length-10', 'base_handler'],
  ['layer-norm-10', 'base_handler'],
])('a picture model that ends in %s gets %s', (name, handler) => {
  expect(fittingTask(head(name), undefined).handler).toBe(handler);
});

test.runIf(hasSharedData)("the model zoo's MNIST is a classifier", () => {
  expect(fittingTask(sharedData('mnist/mnist.onnx'), undefined).handler).toBe('image_classifier');
});

test('a label for each value shows a classifier', () => {
  const labels = Object.fromEntries(Array.from({ length: 64 }, (_, at) => [at, `class ${at}`]));
  const dir = folderWith({
    'model.onnx': { copy: head('linear-64') },
    'index_to_name.json': JSON.stringify(labels),
  });
  expect(fittingTask(join(dir, 'model.onnx'), undefined).handler).toBe('image_classifier');
});

test('pack says why it took a model for an embedding, and how to choose otherwise', async () => {
  const { stderr } = await cli(['pack', head('unit-length-10')], { cwd: folderWith() });
  expect(stderr).toMatch(/gets base_handler: .* embedding, since it is normalized.*--handler/);
});
