// A proof's recordings. The clips were spoken by espeak-ng.

import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { crc32 } from 'node:zlib';
import type { Parameters, Speech } from '../../../../handlers/proofs/proof.js';
import { decodeBody } from '../../../formats/values/media.js';
import { readAudioRequest } from '../../../inference/audio/read-audio.js';
import { openRecording } from '../../../inference/audio/recording.js';
import { Cost } from '../../../sdk/handler/cost.js';
import type { Sample } from '../../compare/samples.js';
import { scratchFolder } from '../../models/archive/scratch.js';

const RATE = 16_000;
const FLOAT = Float32Array.BYTES_PER_ELEMENT;

async function samplesOf(file: Uint8Array, rate: number): Promise<Buffer> {
  const pieces: Buffer[] = [];
  for await (const piece of (await openRecording(file, new Cost()))(rate))
    pieces.push(Buffer.from(piece.slice().buffer));
  return Buffer.concat(pieces);
}

/** As a WAV file of floats. */
export async function speak({ clips, seconds, repeats }: Speech): Promise<Buffer> {
  const { CLIPS } = await import('./speech/clips.js');
  const spoken = clips.map((name) => samplesOf(Buffer.from(CLIPS[name], 'base64'), RATE));
  const once = Buffer.concat(await Promise.all(spoken));
  const most = Math.round(seconds * RATE) * FLOAT;
  const data = Buffer.alloc(repeats ? most : Math.min(most, once.length), once);
  const header = Buffer.from('RIFF....WAVEfmt ....................data....');
  header.writeUInt32LE(data.length + 36, 4);
  // The chunk's size; floats in one channel; samples and bytes a second; bytes and bits a sample.
  [16, 0x1_0003, RATE, RATE * FLOAT, 0x20_0004].forEach((value, at) =>
    header.writeUInt32LE(value, 16 + 4 * at),
  );
  header.writeUInt32LE(data.length, 40);
  return Buffer.concat([header, data]);
}

/** @throws PredictionException if it holds no recording */
export function audioRequestOf({ body, contentType }: Sample): {
  file: Buffer;
  parameters: Parameters;
} {
  const { file, parameters } = readAudioRequest(decodeBody(contentType, body));
  const { generate_kwargs: nested, ...others } = parameters;
  return { file: Buffer.from(file), parameters: { ...others, ...(nested as object) } };
}

/** Python would need ffmpeg to decode it, so it gets the samples. The worker names its steps by the checksum. */
export async function audioFor(
  file: Buffer,
  rate: number,
): Promise<{ path: string; checksum: number }> {
  const path = join(scratchFolder(), 'samples');
  writeFileSync(path, await samplesOf(file, rate));
  return { path, checksum: crc32(file) };
}
