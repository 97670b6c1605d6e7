// BMP, which sharp does not read. fast-bmp unpacks the rows, but knows no palette, no rows that run
// downwards and only one kind of header, so it is given a plain header, and those are applied here.

import { messageOf } from '../../sdk/handler/errors.js';
import { decodingFailed, invalidImage } from './blame.js';
import { areaOf, type Size } from './geometry.js';
import type { Raster } from './resample.js';

const FILE_HEADER = 14;
const OS2_HEADER = 12;
const HEADER_SIZES = [OS2_HEADER, 40, 52, 56, 64, 108, 124];
const MASKS_AT = 54;
const PLAIN_MASKS = [0xff0000, 0xff00, 0xff];
const PLAIN_HEADER = MASKS_AT + 4 * PLAIN_MASKS.length;
const [UNCOMPRESSED, MASKED] = [0, 3];

export interface Bmp extends Size {
  bits: number;
  runsDown: boolean;
  /** For 32 bits: where red, green and blue are among the four values that fast-bmp gives. */
  order: number[];
  /** Blue, green and red, every `entrySize` bytes. */
  palette: Buffer;
  entrySize: number;
  rows: Buffer;
}

export function isBmp(file: Buffer): boolean {
  return (
    file.length >= FILE_HEADER + OS2_HEADER &&
    file.toString('latin1', 0, 2) === 'BM' &&
    HEADER_SIZES.includes(file.readUInt32LE(FILE_HEADER))
  );
}

export function openBmp(file: Buffer): Bmp {
  const header = Buffer.alloc(PLAIN_HEADER);
  file.copy(header);
  const headerSize = header.readUInt32LE(FILE_HEADER);
  const isOs2 = headerSize === OS2_HEADER;
  const width = isOs2 ? header.readUInt16LE(18) : header.readInt32LE(18);
  const signedHeight = isOs2 ? header.readUInt16LE(20) : header.readInt32LE(22);
  const height = Math.abs(signedHeight);
  const bits = header.readUInt16LE(isOs2 ? 24 : 28);
  const compression = isOs2 ? UNCOMPRESSED : header.readUInt32LE(30);
  const masks = PLAIN_MASKS.map((plain, colour) =>
    compression === MASKED ? header.readUInt32LE(MASKS_AT + 4 * colour) : plain,
  );
  const order = masks.map((mask) => [...PLAIN_MASKS, 0xff000000].indexOf(mask));
  if (compression !== UNCOMPRESSED && compression !== MASKED)
    invalidImage('a compressed BMP is not supported; send it as a PNG');
  if (![1, 8, 24, 32].includes(bits))
    invalidImage(`a BMP with ${bits} bits per pixel is not supported; send it as a PNG`);
  if (order.some((at, colour) => (bits === 32 ? at < 0 : at !== colour)))
    invalidImage('a BMP with these colour masks is not supported; send it as a PNG');

  const entrySize = isOs2 ? 3 : 4;
  const colours = bits > 8 ? 0 : (!isOs2 && header.readUInt32LE(46)) || 2 ** bits;
  const paletteAt = FILE_HEADER + headerSize;
  const paletteEnd = paletteAt + colours * entrySize;
  // Some writers leave the palette out of this offset, or give none.
  const stated = header.readUInt32LE(10);
  const rowsAt = stated === 0 || stated === paletteAt ? paletteEnd : stated;
  const rowsEnd = rowsAt + 4 * Math.ceil((width * bits) / 32) * height;
  if (width < 1 || height < 1 || rowsEnd > file.length) invalidImage('it is damaged or cut short');
  const [palette, rows] = [file.subarray(paletteAt, paletteEnd), file.subarray(rowsAt, rowsEnd)];
  return { width, height, bits, runsDown: signedHeight < 0, order, palette, entrySize, rows };
}

export async function decodeBmp(bmp: Bmp): Promise<Raster> {
  const { width, height, bits, runsDown, order, palette, entrySize } = bmp;
  const { decode } = await import('fast-bmp');
  const plain = Buffer.concat([plainHeader(bmp), bmp.rows]);
  let unpacked: Uint8Array;
  try {
    unpacked = decode(plain).data as Uint8Array;
  } catch (cause) {
    decodingFailed(cause, messageOf(cause));
  }

  const step = Math.ceil(bits / 8);
  const values = new Uint8Array(3 * areaOf(bmp));
  for (let row = 0, to = 0; row < height; row++) {
    let from = (runsDown ? height - 1 - row : row) * width * step;
    for (let column = 0; column < width; column++, from += step) {
      for (let colour = 0; colour < 3; colour++) {
        values[to++] =
          step === 1
            ? (palette[(unpacked[from] as number) * entrySize + 2 - colour] ?? 0)
            : (unpacked[from + (order[colour] as number)] as number);
      }
    }
  }
  return { values, width, height, channels: 3 };
}

function plainHeader({ width, height, bits }: Bmp): Buffer {
  const header = Buffer.alloc(PLAIN_HEADER);
  header.write('BM');
  header.writeUInt32LE(PLAIN_HEADER, 10);
  header.writeUInt32LE(width, 18);
  header.writeUInt32LE(height, 22);
  header.writeUInt16LE(bits, 28);
  PLAIN_MASKS.forEach((mask, colour) => header.writeUInt32LE(mask, MASKS_AT + 4 * colour));
  return header;
}
