import { readFileSync } from 'node:fs';
import { fixture } from './files.js';

const HEADER = 44;
const NOTES = readFileSync(fixture('audio/notes.wav'));

/** A WAV file of 16-bit samples. */
export function wavOf(data, { rate = 16_000, channels = 1 } = {}) {
  const header = Buffer.from(NOTES.subarray(0, HEADER));
  header.writeUInt32LE(data.length + HEADER - 8, 4);
  header.writeUInt16LE(channels, 22);
  header.writeUInt32LE(rate, 24);
  header.writeUInt32LE(2 * channels * rate, 28);
  header.writeUInt16LE(2 * channels, 32);
  header.writeUInt32LE(data.length, 40);
  return Buffer.concat([header, data]);
}

/** The start of audio/notes.wav, which begins again after five seconds. */
export const notes = (seconds) =>
  wavOf(Buffer.alloc(2 * Math.round(seconds * 16_000), NOTES.subarray(HEADER)));
