import { expect, test } from 'vitest';
import { findUnsupported } from '../../../src/formats/model-dir/unsupported.js';
import { planGeometry } from '../../../src/inference/vision/geometry.js';
import { inspectProcessor } from '../../../src/inference/vision/inspections.js';
import { CLASSES } from '../../../src/inference/vision/processors/classes.js';
import { readImage } from '../../../src/inference/vision/read-image.js';
import { readFixture } from '../../support/files.js';
import { largestDifference } from '../../support/numbers.js';
import { fingerprint, inputWith, jsonFolder, noiseFile } from '../../support/pictures.js';

const cases = readFixture('pixels/processors.json');

test.each(cases.map(([files, answers]) => [JSON.stringify(files), files, answers]))(
  "%s gives Python's tensors, and is not reported",
  async (_, files, answers) => {
    expect(findUnsupported([inspectProcessor], jsonFolder(files), {})).toEqual([]);
    const input = inputWith(files);
    for (const [[width, height], shape, ...sums] of answers) {
      const { dims, data } = await readImage(await noiseFile(width, height), input);
      expect(dims).toEqual(shape);
      // One level in one pixel is 0.002 or more. Less than that is float32's rounding.
      expect(largestDifference(fingerprint(data), sums)).toBeLessThan(0.001);
    }
  },
);

test('every class has been compared with Python', () => {
  const compared = cases.map(([files]) => files['preprocessor_config.json']?.image_processor_type);
  for (const name of Object.keys(CLASSES)) expect(compared).toContain(`${name}ImageProcessor`);
});

test.each(readFixture('expected.json').processors)(
  'a config that %s saved with all of its keys gives its size and values',
  (_, config, [width, height], shape, white) => {
    const { geometry, mean, std } = inputWith({ 'preprocessor_config.json': config }).steps;
    const { output } = planGeometry({ width, height }, geometry);
    expect([output.height, output.width]).toEqual(shape);
    expect((1 - mean[0]) / std[0]).toBeCloseTo(white, 4);
  },
);
