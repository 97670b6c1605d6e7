// What sharp is given of a file. Some parts cost it gigabytes or minutes before it tells the picture's
// size, so that no limit could refuse them.

import { invalidImage } from './blame.js';

export const SEND_A_KNOWN_FORMAT = 'send JPEG, PNG, WebP, GIF, TIFF, AVIF or BMP';

/** sharp would also draw SVG, whose cost no header tells. Pillow does not read it either. */
const OTHER_FORMATS = /^(ffd8|47494638|4949|4d4d|00.{6}66747970)/;
const PNG = /^89504e47/;
const WEBP = /^52494646.{8}57454250/;

/** Text and colour profiles. Each can unpack to a thousand times its size. */
const PACKED_IN_PNG = ['zTXt', 'iTXt', 'iCCP'];
/** Only the first frame is read, but opening takes time in the square of their number. */
const MOST_WEBP_CHUNKS = 1024;

/**
 * The same picture, without the costly parts that have no bearing on its pixels.
 *
 * @throws PredictionException with 400 for a format that is not read
 */
export function leanFile(file: Buffer): Buffer {
  const start = file.toString('hex', 0, 12);
  if (PNG.test(start)) return leanPng(file);
  if (WEBP.test(start)) return leanWebp(file);
  if (OTHER_FORMATS.test(start)) return file;
  invalidImage(`it is in an unsupported image format; ${SEND_A_KNOWN_FORMAT}`);
}

function leanPng(file: Buffer): Buffer {
  return withoutChunks(
    file,
    8,
    (at) => 12 + file.readUInt32BE(at),
    (at) => PACKED_IN_PNG.includes(file.toString('latin1', at + 4, at + 8)),
  );
}

function leanWebp(file: Buffer): Buffer {
  const whole = file.subarray(0, 8 + file.readUInt32LE(4));
  let [count, hasExif] = [0, false];
  const lean = withoutChunks(
    whole,
    12,
    (at) => 8 + 2 * Math.ceil(whole.readUInt32LE(at + 4) / 2),
    (at) => {
      const isFirstExif = !hasExif && whole.toString('latin1', at, at + 4) === 'EXIF';
      hasExif ||= isFirstExif;
      return ++count > MOST_WEBP_CHUNKS && !isFirstExif;
    },
  );
  if (lean === whole) return file;
  lean.writeUInt32LE(file.readUInt32LE(4) - (whole.length - lean.length), 4);
  return lean;
}

/** A copy, unless nothing is left out. A chunk that is cut short stays, for the decoder to find. */
function withoutChunks(
  file: Buffer,
  first: number,
  lengthAt: (at: number) => number,
  isLeftOut: (at: number) => boolean,
): Buffer {
  let lean: Buffer | undefined;
  let [copied, filled] = [0, 0];
  for (let at = first, end; at + 8 <= file.length; at = end) {
    end = at + lengthAt(at);
    if (end > file.length || !isLeftOut(at)) continue;
    lean ??= Buffer.allocUnsafe(file.length);
    filled += file.copy(lean, filled, copied, at);
    copied = end;
  }
  return lean ? lean.subarray(0, filled + file.copy(lean, filled, copied)) : file;
}
