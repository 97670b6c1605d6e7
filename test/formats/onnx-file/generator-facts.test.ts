import { expect, test } from 'vitest';
import { readGeneratorFacts } from '../../../src/formats/onnx-file/generator-facts.js';
import { fixture } from '../../support/files.js';

test.each([
  ['released/verification-1/model.onnx', true],
  ['models/products/blocks.onnx', false],
])('%s scales its activations for a whole run: %s', (file, scalesByRun) => {
  expect(readGeneratorFacts(fixture(file))).toMatchObject({ scalesByRun });
});
