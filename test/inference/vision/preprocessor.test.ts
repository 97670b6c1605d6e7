import { expect, test } from 'vitest';
import { planGeometry } from '../../../src/inference/vision/geometry.js';
import { preprocessingOf } from '../../../src/inference/vision/preprocessor.js';
import { readFixture } from '../../support/files.js';

test.each(readFixture('expected.json').processors)(
  "a picture gets the size and values that Transformers' %s gives it",
  (_, config, [width, height], shape, white) => {
    const { geometry, mean, std } = preprocessingOf(config, 3);
    const { region } = planGeometry({ width, height }, geometry);
    expect([region.height, region.width]).toEqual(shape);
    expect((1 - mean[0]) / std[0]).toBeCloseTo(white, 4);
  },
);
