// The FLAC decoder ends a frame where the checksum is right and a whole header follows. Where it misses
// one such place, it drops frames without a sign.

import { invalidInput } from '../../sdk/handler/errors.js';

const LONGEST_HEADER = 16;
const ID3V1_LENGTH = 128;

/** Pieces of at most `step` bytes, none of which ends within a frame's header. */
export function* flacPieces(file: Uint8Array, step: number): Generator<Uint8Array> {
  const hasTag = String.fromCharCode(...file.subarray(-ID3V1_LENGTH).subarray(0, 3)) === 'TAG';
  const length = file.length - (hasTag ? ID3V1_LENGTH : 0);
  const opensFrame = (at: number): boolean =>
    file[at] === 0xff && (file[at + 1] ?? 0) >> 1 === 0x7c;
  let at = 0;
  while (length - at > step) {
    const last = at + step;
    const near = Array.from({ length: LONGEST_HEADER }, (_, back) => last - back);
    const end = near.find(opensFrame) ?? last;
    yield file.subarray(at, end);
    at = end;
  }
  yield file.subarray(at, length);
}

/**
 * @param stated In seconds. A file that was written to a pipe states none.
 * @throws PredictionException with 400
 */
export function checkWholeFlac(
  stated: number | undefined,
  decoded: number,
  hasLastFrame: boolean,
): void {
  if (stated ? decoded > stated - 1e-6 : hasLastFrame) return;
  invalidInput(
    `the FLAC file is damaged or cut short: only ${decoded.toFixed(2)} s${stated ? ` of its ${stated.toFixed(2)} s` : ''} can be decoded`,
  );
}
