// The formats that are decoded in this process.

import type { IFormat } from 'music-metadata';
import { loadLibrary } from '../../formats/files/library.js';
import { invalidInput, messageOf } from '../../sdk/handler/errors.js';
import { checkWholeFlac, flacPieces } from './flac.js';

interface Channels {
  channelData: Float32Array[];
  sampleRate: number;
}

interface Decoder {
  decode(bytes: Uint8Array): Channels;
  flush?(): Channels;
  free(): void;
}

interface Codec {
  name: string;
  library: string;
  matches: RegExp;
  /** How many bytes are decoded at a time. A few of FLAC's can hold minutes of silence. */
  step: number;
}

export interface Piece {
  /** Empty where a step found no sound, so that the caller can look at the time. */
  samples: Float32Array;
  rate: number;
}

const CODECS: Codec[] = [
  {
    name: 'WAV',
    library: '@audio/decode-wav',
    matches: /^WAVE (PCM|IEEE_FLOAT|.*LAW|.*ADPCM|.*EXTENSIBLE|.*65534)/i,
    step: 2 ** 16,
  },
  { name: 'MP3', library: '@audio/decode-mp3', matches: /^MPEG MPEG/, step: 2 ** 13 },
  { name: 'FLAC', library: '@audio/decode-flac', matches: /^(FLAC|Ogg) FLAC/, step: 2 ** 11 },
  { name: 'Ogg Vorbis', library: '@audio/decode-vorbis', matches: /^Ogg Vorbis/, step: 2 ** 12 },
  { name: 'Ogg Opus', library: '@audio/decode-opus', matches: /^Ogg Opus/, step: 2 ** 12 },
];

export function codecFor({ container, codec }: Partial<IFormat>): Codec | undefined {
  return CODECS.find(({ matches }) => matches.test(`${container} ${codec}`));
}

/** The sum of the channels over the root of their number. That is how the pipeline's ffmpeg mixes stereo. */
export async function* decoded(
  file: Uint8Array,
  { name, library, step }: Codec,
  { container, codec, bitsPerSample: bits, duration }: Partial<IFormat>,
): AsyncGenerator<Piece> {
  const isFlac = container === 'FLAC';
  const pieces = (isFlac ? flacPieces : evenPieces)(
    name === 'WAV' ? soundChunksOf(file) : file,
    step,
  );
  // These libraries divide a positive sample by one less than Python and ffmpeg do.
  const isInteger = name === 'FLAC' || codec === 'PCM';
  const [positive, negative] = scalesOf(name, isInteger ? bits : undefined);
  const decoder = await (
    await loadLibrary<{ decoder(): Decoder | Promise<Decoder> }>(library)
  ).decoder();
  const attempt = (decode: () => Channels | undefined): Channels | undefined => {
    try {
      return decode();
    } catch (error) {
      return invalidInput(`the ${name} file cannot be decoded: ${messageOf(error)}`);
    }
  };
  let [seconds, hasLastFrame] = [0, false];
  try {
    for (const piece of [...pieces, undefined]) {
      const { channelData: channels = [], sampleRate: rate = 0 } =
        attempt(() => (piece ? decoder.decode(piece) : decoder.flush?.())) ?? {};
      const samples = new Float32Array(channels[0]?.length ?? 0);
      const gain = 1 / Math.sqrt(channels.length);
      for (const channel of channels)
        for (let index = 0; index < samples.length; index++) {
          const value = channel[index] as number;
          samples[index] =
            (samples[index] as number) + value * (value > 0 ? positive : negative) * gain;
        }
      if (samples.length > 0) {
        seconds += samples.length / rate;
        hasLastFrame = !piece || file.length <= step;
      }
      yield { samples, rate };
    }
  } finally {
    decoder.free();
  }
  if (isFlac) checkWholeFlac(duration, seconds, hasLastFrame);
}

function* evenPieces(bytes: Uint8Array, step: number): Generator<Uint8Array> {
  for (let at = 0; at < bytes.length; at += step) yield bytes.subarray(at, at + step);
}

function scalesOf(name: string, bits: number | undefined): [number, number] {
  const scale = bits ? 1 - 2 ** (1 - bits) : 1;
  return [scale, name === 'WAV' ? 1 : scale];
}

/** Without its tags. The decoder loses its place after one of an odd length, which RIFF pads. */
function soundChunksOf(file: Uint8Array): Uint8Array {
  const bytes = Buffer.from(file.buffer, file.byteOffset, file.length);
  const kept = [bytes.subarray(0, 12)];
  for (let at = 12; at + 8 <= bytes.length;) {
    const [name, size] = [bytes.toString('latin1', at, at + 4), bytes.readUInt32LE(at + 4)];
    if (name === 'data') return new Uint8Array(Buffer.concat([...kept, bytes.subarray(at)]));
    if (name === 'fmt ') kept.push(bytes.subarray(at, at + 8 + size));
    at += 8 + size + (size % 2);
  }
  return file;
}
