// An audio file, told by its bytes, as one channel at the rate that a model wants.

import type { Cost } from '../../sdk/handler/cost.js';
import { invalidInput } from '../../sdk/handler/errors.js';
import { codecFor, decoded } from './codecs.js';
import { throughFfmpeg } from './ffmpeg.js';
import { formatOf } from './headers.js';
import { resampled } from './resample.js';

const MOST_CHANNELS = 8;
const SHORTER = 'Send it in shorter parts';

/** Decodes as it is read, a moment's work at a time. It throws a PredictionException for a bad file. */
export type Recording = (rate: number) => AsyncGenerator<Float32Array>;

/**
 * Reads only the headers. Since those can lie, the duration is checked again while the file is decoded.
 *
 * @throws PredictionException with 400
 */
export async function openRecording(bytes: Uint8Array, cost: Cost): Promise<Recording> {
  if (bytes.length === 0) invalidInput('the audio file is empty');
  // Some decoders take `slice` for a copy, which a Buffer's is not. And the request's memory is used again.
  const file = new Uint8Array(bytes);
  const format = await formatOf(file);
  const { duration = 0, numberOfChannels: channels = 1 } = format;
  if (Number.isFinite(duration)) cost.check('audioSeconds', duration, SHORTER);
  if (channels > MOST_CHANNELS)
    invalidInput(`the recording has ${channels} channels, and may have ${MOST_CHANNELS}`);
  const codec = codecFor(format);

  return async function* (rate) {
    const pieces = codec
      ? resampled(decoded(file, codec, format), rate)
      : throughFfmpeg(file, rate, format.container, cost);
    let length = 0;
    for await (const piece of pieces) {
      length += piece.length;
      cost.check('audioSeconds', length / rate, SHORTER);
      if (!piece.every(Number.isFinite))
        invalidInput('the recording holds values that are not finite');
      yield piece;
    }
    if (length === 0) invalidInput('the file holds no audio that can be decoded');
  };
}
