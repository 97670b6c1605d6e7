// Scaling as Pillow does it. The image library enlarges with a shift of half a pixel, which changes
// a sharp edge by up to a third of the range, so pictures that are too small come here, and
// those that ask for `exactScaling`.

import type { Region, Size } from './geometry.js';

const FILTERS = {
  linear: { reach: 1, weight: (x: number) => Math.max(0, 1 - x) },
  cubic: {
    reach: 2,
    weight: (x: number) =>
      x < 1 ? (1.5 * x - 2.5) * x * x + 1 : x < 2 ? -0.5 * (((x - 5) * x + 8) * x - 4) : 0,
  },
};

export type Filter = keyof typeof FILTERS;

/** The source pixels that make one output pixel, along one axis. */
interface Taps {
  first: number;
  weights: number[];
}

/** Scales interleaved pixels from `source` to `scaled`, and gives only `region` of the result. */
export function resample(
  pixels: Uint8Array,
  source: Size,
  { scaled, region }: { scaled: Size; region: Region },
  filter: Filter,
): Uint8ClampedArray {
  const channels = pixels.length / (source.width * source.height);
  const rows = tapsOf(source.height, scaled.height, region.top, region.height, filter);
  const columns = tapsOf(source.width, scaled.width, region.left, region.width, filter);
  const top = rows[0]?.first ?? 0;
  const bottom = rows.reduce((end, { first, weights }) => Math.max(end, first + weights.length), 0);
  const band = pixels.subarray(top * source.width * channels, bottom * source.width * channels);

  const narrowed = convolve(band, source.width, channels, columns);
  return convolve(
    narrowed,
    bottom - top,
    region.width * channels,
    rows.map(({ first, weights }) => ({ first: first - top, weights })),
  );
}

/** Scales the middle axis of `[any, length, stride]`. */
function convolve(
  input: Uint8Array | Uint8ClampedArray,
  length: number,
  stride: number,
  taps: Taps[],
): Uint8ClampedArray {
  const output = new Uint8ClampedArray((input.length / length) * taps.length);
  let next = 0;
  for (let line = 0; line < input.length; line += length * stride) {
    for (const { first, weights } of taps) {
      for (let offset = line + first * stride, end = offset + stride; offset < end; offset++) {
        let sum = 0.5;
        for (let tap = 0; tap < weights.length; tap++)
          sum += (input[offset + tap * stride] as number) * (weights[tap] as number);
        output[next++] = Math.floor(sum);
      }
    }
  }
  return output;
}

function tapsOf(from: number, to: number, start: number, count: number, filter: Filter): Taps[] {
  const { reach, weight } = FILTERS[filter];
  // When shrinking, the filter widens to cover every source pixel.
  const spread = Math.max(1, from / to);
  return Array.from({ length: count }, (_, index) => {
    const centre = ((start + index + 0.5) * from) / to;
    const first = Math.max(0, Math.floor(centre - reach * spread + 0.5));
    const length = Math.min(from, Math.floor(centre + reach * spread + 0.5)) - first;
    const weights = Array.from({ length }, (__, tap) =>
      weight(Math.abs(first + tap + 0.5 - centre) / spread),
    );
    const total = weights.reduce((sum, value) => sum + value, 0);
    return { first, weights: weights.map((value) => value / total) };
  });
}
