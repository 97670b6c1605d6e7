// The noise, digests and fingerprints of test/fixtures/recipes/make_pixels.py.

import { createHash } from 'node:crypto';
import sharp from 'sharp';
import { imageInputOf } from '../../src/inference/vision/image-input.js';
import { folderWith } from './files.js';

function scrambled(index) {
  const value = Math.imul(index + 1, 0x9e3779b1);
  return Math.imul(value ^ (value >>> 15), 0x85ebca6b) >>> 24;
}

export function noise(width, height, channels = 3) {
  const values = new Uint8Array(width * height * channels).map((_, index) => scrambled(index));
  return { values, width, height, channels };
}

const noiseFiles = {};

export function noiseFile(width, height) {
  const encode = ({ values, ...raw }) =>
    sharp(values, { raw }).png({ compressionLevel: 0 }).toBuffer();
  return (noiseFiles[`${width}x${height}`] ??= encode(noise(width, height)));
}

export const digest = (bytes) => createHash('sha256').update(bytes).digest('hex').slice(0, 16);

export function fingerprint(values) {
  const sums = [0, 0];
  for (let index = 0; index < values.length; index++) {
    const mixed = scrambled(index);
    sums[0] += mixed < 128 ? -values[index] : values[index];
    sums[1] += (mixed % 2 ? -1 : 1) * (1 + mixed / 256) * values[index];
  }
  return sums;
}

/** A folder with these objects as JSON files. */
export function jsonFolder(files) {
  return folderWith(
    Object.fromEntries(Object.entries(files).map(([name, value]) => [name, JSON.stringify(value)])),
  );
}

/** The input of a model that has these JSON files and `handler:` settings. */
export function inputWith(
  files,
  { handler = {}, type = 'float32', dims = ['n', 3, 'h', 'w'] } = {},
) {
  const context = {
    modelDir: jsonFolder(files),
    modelYamlConfig: { handler },
    settingsRead: new Set(),
    systemProperties: { limitMaxImagePixels: true },
  };
  return imageInputOf({ inputs: [{ name: 'pixels', type, dims }] }, context);
}
