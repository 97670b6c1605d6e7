import { expect, test } from 'vitest';
import { planGeometry } from '../../../src/inference/vision/geometry.js';
import { resample } from '../../../src/inference/vision/resample.js';
import { readFixture } from '../../support/files.js';
import { digest, noise } from '../../support/pictures.js';

test.each(readFixture('pixels/scalings.json'))(
  "the %s filter gives Pillow's bytes for %s",
  (filter, mode, cases) => {
    const ours = cases.map(([from, [width, height]]) => {
      const raster = noise(...from, mode.length);
      const plan = planGeometry(raster, { scale: { width, height } });
      const { values } = resample(raster, plan, { filter, library: 'pillow' });
      return [from, [width, height], digest(values)];
    });
    expect(ours).toEqual(cases);
  },
);
