import { stream } from '@audio/resample-polyphase';
import { invalidInput } from '../../sdk/handler/errors.js';
import type { Piece } from './codecs.js';

const [LEAST_RATE, MOST_RATE] = [1000, 384_000];
/** A moment's work. */
const STEP = 2 ** 15;

export async function* resampled(
  pieces: AsyncIterable<Piece>,
  to: number,
): AsyncGenerator<Float32Array> {
  let converter: (ReturnType<typeof stream> & { from: number }) | undefined;
  for await (const { samples, rate: from } of pieces) {
    if (samples.length === 0) {
      yield samples;
      continue;
    }
    // Files that were joined end to end can differ in their rates.
    if (converter?.from !== from) {
      if (!(from >= LEAST_RATE && from <= MOST_RATE))
        invalidInput(
          `the sample rate is ${from} Hz, and must be from ${LEAST_RATE} to ${MOST_RATE}`,
        );
      if (converter) yield converter.flush();
      converter = { ...stream({ from, to }), from };
    }
    for (let at = 0; at < samples.length; at += STEP) {
      const part = samples.subarray(at, at + STEP);
      yield from === to ? part : converter.write(part);
    }
  }
  if (converter) yield converter.flush();
}
