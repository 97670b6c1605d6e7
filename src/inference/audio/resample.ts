import type * as Library from '@alexanderolsen/libsamplerate-js';
import { loadLibrary } from '../../formats/files/library.js';
import { invalidInput } from '../../sdk/handler/errors.js';
import type { Piece } from './codecs.js';

const [LEAST_RATE, MOST_RATE] = [1000, 192_000];
/** A moment's work, and well within the library's buffers at any of those rates. */
const STEP = 2 ** 15;
/** More than its filter holds back. */
const TAIL = 2048;

type Converter = Awaited<ReturnType<typeof Library.create>>;

export async function* resampled(
  pieces: AsyncIterable<Piece>,
  to: number,
): AsyncGenerator<Float32Array> {
  let converter: Converter | undefined;
  /** How many more samples the input so far comes to. */
  let owed = 0;
  const rest = (): Float32Array => {
    const samples = converter?.full(new Float32Array(TAIL)).subarray(0, Math.round(owed));
    converter?.destroy();
    [converter, owed] = [undefined, 0];
    return samples ?? new Float32Array();
  };
  try {
    for await (const { samples, rate } of pieces) {
      // Files that were joined end to end can differ in their rates.
      if (converter && converter.inputSampleRate !== rate) yield rest();
      if (rate !== to) converter ??= await converterFor(rate, to);
      for (let at = 0; at < samples.length; at += STEP) {
        const part = samples.subarray(at, at + STEP);
        const result = converter?.full(part) ?? part;
        owed += (part.length * to) / rate - result.length;
        yield result;
      }
    }
    yield rest();
  } finally {
    converter?.destroy();
  }
}

async function converterFor(from: number, to: number): Promise<Converter> {
  if (!(from >= LEAST_RATE && from <= MOST_RATE))
    invalidInput(`the sample rate is ${from} Hz, and must be from ${LEAST_RATE} to ${MOST_RATE}`);
  const { default: library } = await loadLibrary<{ default: typeof Library }>(
    '@alexanderolsen/libsamplerate-js',
  );
  return library.create(1, from, to, { converterType: library.ConverterType.SRC_SINC_FASTEST });
}
