// Scaling that gives Pillow's bytes: across and then down, in fixed point, rounded to 8 bits after
// each pass. Only the rows and columns that the crop keeps are worked out.

import { isSameSize, type Plan, type Size } from './geometry.js';
import { tapsOf, type Resampling, type Taps } from './taps.js';

export interface Raster extends Size {
  /** Interleaved, 8 bits each. */
  values: Uint8Array;
  channels: 1 | 3;
}

/** Pillow shrinks a picture downwards first if it is this many times as high as it is wide. */
const STRIP_RATIO = 100;

/** Gives the plan's `kept`. */
export function resample(raster: Raster, plan: Plan, resampling: Resampling): Raster {
  const { window, scaled, kept } = plan;
  if ([window, scaled, kept].every((size) => isSameSize(size, raster))) return raster;
  const columns = tapsOf(
    { from: window.width, to: scaled.width, start: kept.left, count: kept.width },
    resampling,
  );
  const rows = tapsOf(
    { from: window.height, to: scaled.height, start: kept.top, count: kept.height },
    resampling,
  );
  if (goesDownFirst(plan, resampling))
    return across(down(raster, rows, window.top), columns, window.left);

  const top = rows.firsts[0] as number;
  const bottom = (rows.firsts.at(-1) as number) + (rows.lengths.at(-1) as number);
  const stride = raster.width * raster.channels;
  const band = {
    ...raster,
    values: raster.values.subarray((window.top + top) * stride, (window.top + bottom) * stride),
    height: bottom - top,
  };
  return down(across(band, columns, window.left), rows, -top);
}

function goesDownFirst({ window, scaled }: Plan, { library }: Resampling): boolean {
  return (
    library === 'pillow' &&
    window.height > STRIP_RATIO * window.width &&
    scaled.height < window.height
  );
}

/** About how many pixels the picture has between the two passes. */
export function pixelsBetween(plan: Plan, resampling: Resampling): number {
  const { window, scaled, kept } = plan;
  if (goesDownFirst(plan, resampling)) return window.width * kept.height;
  return (kept.width * window.height * kept.height) / scaled.height;
}

function across({ values, width, height, channels }: Raster, taps: Taps, offset: number): Raster {
  const count = taps.firsts.length;
  const output = new Uint8ClampedArray(count * height * channels);
  const scaleRow = channels === 3 ? colourRow : greyRow;
  for (let row = 0; row < height; row++)
    scaleRow(values, (row * width + offset) * channels, output, row * count * channels, taps);
  return { values: new Uint8Array(output.buffer), width: count, height, channels };
}

function colourRow(
  input: Uint8Array,
  from: number,
  output: Uint8ClampedArray,
  to: number,
  { firsts, lengths, weights, bits }: Taps,
): void {
  const half = 1 << (bits - 1);
  for (let column = 0, tap = 0; column < firsts.length; column++) {
    let red = half;
    let green = half;
    let blue = half;
    let at = from + 3 * (firsts[column] as number);
    for (const end = tap + (lengths[column] as number); tap < end; tap++, at += 3) {
      const weight = weights[tap] as number;
      red = (red + Math.imul(input[at] as number, weight)) | 0;
      green = (green + Math.imul(input[at + 1] as number, weight)) | 0;
      blue = (blue + Math.imul(input[at + 2] as number, weight)) | 0;
    }
    output[to++] = red >> bits;
    output[to++] = green >> bits;
    output[to++] = blue >> bits;
  }
}

function greyRow(
  input: Uint8Array,
  from: number,
  output: Uint8ClampedArray,
  to: number,
  { firsts, lengths, weights, bits }: Taps,
): void {
  for (let column = 0, tap = 0; column < firsts.length; column++) {
    let sum = 1 << (bits - 1);
    let at = from + (firsts[column] as number);
    for (const end = tap + (lengths[column] as number); tap < end; tap++, at++)
      sum = (sum + Math.imul(input[at] as number, weights[tap] as number)) | 0;
    output[to++] = sum >> bits;
  }
}

function down({ values, width, channels }: Raster, taps: Taps, offset: number): Raster {
  const { firsts, lengths, weights, bits } = taps;
  const stride = width * channels;
  const output = new Uint8ClampedArray(firsts.length * stride);
  const sums = new Int32Array(stride);
  for (let row = 0, tap = 0; row < firsts.length; row++) {
    sums.fill(1 << (bits - 1));
    let from = ((firsts[row] as number) + offset) * stride;
    for (const end = tap + (lengths[row] as number); tap < end; tap++, from += stride)
      addRow(sums, values, from, weights[tap] as number);
    storeRow(sums, output, row * stride, bits);
  }
  return { values: new Uint8Array(output.buffer), width, height: firsts.length, channels };
}

function addRow(sums: Int32Array, input: Uint8Array, from: number, weight: number): void {
  for (let at = 0; at < sums.length; at++)
    sums[at] = (sums[at] as number) + Math.imul(input[from + at] as number, weight);
}

function storeRow(sums: Int32Array, output: Uint8ClampedArray, to: number, bits: number): void {
  for (let at = 0; at < sums.length; at++) output[to + at] = (sums[at] as number) >> bits;
}
