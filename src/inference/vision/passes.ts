// Scaling along one axis. V8 checks the bounds of every read and write, so these loops move four
// bytes at a time wherever four are there.

import type { Size } from './geometry.js';
import type { Taps } from './taps.js';

export interface Raster extends Size {
  /** Interleaved, 8 bits each. */
  values: Uint8Array;
  channels: 1 | 3;
}

interface Pass extends Taps {
  input: DataView;
  output: DataView;
}

/** @param offset The column from which the taps count. */
export function across(raster: Raster, taps: Taps, offset: number): Raster {
  const { width, height, channels } = raster;
  const count = taps.firsts.length;
  const values = new Uint8Array(count * height * channels);
  const pass = passOf(raster.values, values, taps);
  for (let row = 0; row < height; row++) {
    const [from, to] = [(row * width + offset) * channels, row * count * channels];
    if (channels === 3 && row < height - 1) acrossByPixels(pass, from, to);
    else for (let at = 0; at < channels; at++) acrossByBytes(pass, from + at, to + at, channels);
  }
  return { values, width: count, height, channels };
}

/** @param offset The row from which the taps count. */
export function down(raster: Raster, taps: Taps, offset: number): Raster {
  const { width, channels } = raster;
  const { firsts, lengths } = taps;
  const stride = width * channels;
  const values = new Uint8Array(firsts.length * stride);
  const pass = passOf(raster.values, values, taps);
  const inWords = stride - (stride % 4);
  for (let row = 0, tap = 0; row < firsts.length; row++) {
    const [from, to] = [((firsts[row] as number) + offset) * stride, row * stride];
    const end = tap + (lengths[row] as number);
    downByWords(pass, from, to, inWords, stride, tap, end);
    for (let at = inWords; at < stride; at++)
      values[to + at] = blend(pass, from + at, stride, tap, end);
    tap = end;
  }
  return { values, width, height: firsts.length, channels };
}

function passOf(input: Uint8Array, output: Uint8Array, taps: Taps): Pass {
  const { firsts, lengths, weights, bits } = taps;
  return { firsts, lengths, weights, bits, input: viewOf(input), output: viewOf(output) };
}

function viewOf({ buffer, byteOffset, length }: Uint8Array): DataView {
  return new DataView(buffer, byteOffset, length);
}

/** One channel of one row. */
function acrossByBytes(pass: Pass, from: number, to: number, channels: number): void {
  const { firsts, lengths, output } = pass;
  for (let column = 0, tap = 0; column < firsts.length; column++, to += channels) {
    const end = tap + (lengths[column] as number);
    output.setUint8(
      to,
      blend(pass, from + channels * (firsts[column] as number), channels, tap, end),
    );
    tap = end;
  }
}

/** One value, from those that lie `step` apart. */
function blend(pass: Pass, at: number, step: number, tap: number, end: number): number {
  const { input, weights, bits } = pass;
  let sum = 1 << (bits - 1);
  for (; tap < end; tap++, at += step)
    sum = (sum + Math.imul(input.getUint8(at), weights[tap] as number)) | 0;
  return clamp(sum >> bits);
}

/** One row in colour. It reads and writes one byte past each pixel, so another row must follow. */
function acrossByPixels(pass: Pass, from: number, to: number): void {
  const { input, output, firsts, lengths, weights, bits } = pass;
  const half = 1 << (bits - 1);
  for (let column = 0, tap = 0; column < firsts.length; column++, to += 3) {
    let red = half;
    let green = half;
    let blue = half;
    let at = from + 3 * (firsts[column] as number);
    for (const end = tap + (lengths[column] as number); tap < end; tap++, at += 3) {
      const weight = weights[tap] as number;
      const word = input.getInt32(at, true);
      red = (red + Math.imul(word & 255, weight)) | 0;
      green = (green + Math.imul((word >> 8) & 255, weight)) | 0;
      blue = (blue + Math.imul((word >> 16) & 255, weight)) | 0;
    }
    output.setInt32(to, wordOf(red >> bits, green >> bits, blue >> bits, 0), true);
  }
}

/** The first `count` bytes of one row. */
function downByWords(
  { input, output, weights, bits }: Pass,
  from: number,
  to: number,
  count: number,
  stride: number,
  first: number,
  end: number,
): void {
  const half = 1 << (bits - 1);
  for (let column = 0; column < count; column += 4) {
    let a = half;
    let b = half;
    let c = half;
    let d = half;
    for (let tap = first, at = from + column; tap < end; tap++, at += stride) {
      const weight = weights[tap] as number;
      const word = input.getInt32(at, true);
      a = (a + Math.imul(word & 255, weight)) | 0;
      b = (b + Math.imul((word >> 8) & 255, weight)) | 0;
      c = (c + Math.imul((word >> 16) & 255, weight)) | 0;
      d = (d + Math.imul(word >>> 24, weight)) | 0;
    }
    output.setInt32(to + column, wordOf(a >> bits, b >> bits, c >> bits, d >> bits), true);
  }
}

function wordOf(a: number, b: number, c: number, d: number): number {
  return (a | b | c | d) & ~255
    ? clamp(a) | (clamp(b) << 8) | (clamp(c) << 16) | (clamp(d) << 24)
    : a | (b << 8) | (c << 16) | (d << 24);
}

function clamp(level: number): number {
  return level < 0 ? 0 : level > 255 ? 255 : level;
}
