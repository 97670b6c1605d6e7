// A picture file, opened to the values that Pillow would read from it.

import { createRequire } from 'node:module';
import type { default as sharpLibrary, KernelEnum, Metadata } from 'sharp';
import { messageOf } from '../../sdk/handler/errors.js';
import { decodingFailed } from './blame.js';
import { decodeBmp, isBmp, openBmp } from './bmp.js';
import { clipped, withoutInks } from './colours.js';
import { areaOf, type Plan, type Size } from './geometry.js';
import { withOpaqueGif } from './gif.js';
import { leanFile, SEND_A_KNOWN_FORMAT } from './lean-file.js';
import type { Raster } from './resample.js';
import type { Filter } from './taps.js';

export interface Reading {
  /** Whether a photo is turned as its EXIF orientation says. */
  turns: boolean;
  /** Whether 16-bit grey is cut off at 255, as Pillow does it, or scaled to 8 bits. */
  clipsDeepGrey: boolean;
}

/** Its size is known, and nothing is decoded yet. */
export interface Picture extends Size {
  /** What decoding takes for a pixel: the result, and whatever the decoder holds of the whole picture. */
  bytesPerPixel: number;
  /** For a pixel of the rows that the decoder is at, which have all of the file's channels and bits. */
  bytesInRows: number;
  /** How often the decoder goes over all of it, at most. Once by default. */
  scans?: number;
  hasPalette?: boolean;
  /** Has a decoder on another thread give up, once no one waits for it. */
  stopAfter?(ms: number): void;
  decode(): Promise<Raster>;
  /** The plan's `kept` by sharp's own filters. Undefined for a filter or a picture that they do not suit. */
  shrink?(plan: Plan, filter: Filter): Promise<Raster> | undefined;
}

/** sharp's default is sharper than these, by up to a fifth of the range. */
const NEAREST_KERNELS: Partial<Record<Filter, keyof KernelEnum>> = {
  bilinear: 'linear',
  bicubic: 'cubic',
  lanczos: 'lanczos3',
};

const START_OF_SCAN = Buffer.from([0xff, 0xda]);

/** The longest that sharp takes. */
const MOST_TIMEOUT_MS = 3_600_000;

let library: typeof sharpLibrary | undefined;

export function loadSharp(): typeof sharpLibrary {
  if (library) return library;
  try {
    library = createRequire(import.meta.url)('sharp') as typeof sharpLibrary;
  } catch (cause) {
    throw new Error(`sharp, the library that reads pictures, cannot load: ${messageOf(cause)}`, {
      cause,
    });
  }
  // No picture is seen twice.
  library.cache(false);
  return library;
}

export async function openPicture(file: Buffer, reading: Reading): Promise<Picture> {
  if (!isBmp(file)) return openWithSharp(withOpaqueGif(leanFile(file)), reading);
  const bmp = openBmp(file);
  return {
    width: bmp.width,
    height: bmp.height,
    bytesPerPixel: 8,
    bytesInRows: 8,
    decode: () => decodeBmp(bmp),
  };
}

async function openWithSharp(file: Buffer, { turns, clipsDeepGrey }: Reading): Promise<Picture> {
  // Models are trained on what Pillow reads, and Pillow applies no colour profile.
  const image = loadSharp()(file, {
    ignoreIcc: true,
    failOn: 'truncated',
    limitInputPixels: false,
  });
  const facts = await image.metadata().catch((cause: unknown) => {
    const reason = messageOf(cause).trim();
    const hint = /unsupported/.test(reason) ? `; ${SEND_A_KNOWN_FORMAT}` : '';
    decodingFailed(cause, reason + hint);
  });
  // Pillow turns a TIFF as it opens it.
  const isTurned = turns || facts.format === 'tiff';
  if (isTurned) image.autoOrient();
  const { width, height } = isTurned ? facts.autoOrient : facts;

  const isCmyk = facts.space === 'cmyk';
  const isClipped = clipsDeepGrey && facts.space === 'grey16' && !facts.hasAlpha;
  const channels = facts.space === 'b-w' || facts.space === 'grey16' ? 1 : 3;
  if (isCmyk) image.pipelineColourspace('cmyk');
  image
    .removeAlpha()
    .toColourspace(isCmyk ? 'cmyk' : isClipped ? 'grey16' : channels === 1 ? 'b-w' : 'srgb')
    .raw({ depth: isClipped ? 'ushort' : 'uchar' });

  const read = async (size: Size): Promise<Raster> => {
    const bytes = await image
      .toBuffer()
      .catch((cause: unknown) =>
        decodingFailed(cause, 'it is damaged or cut short', channels * areaOf(size)),
      );
    // A plain view, since the loops that scale it are quickest when they see one kind of array.
    const raw = new Uint8Array(bytes.buffer, bytes.byteOffset, bytes.length);
    const values = isCmyk ? withoutInks(raw) : isClipped ? clipped(raw) : raw;
    return { values, width: size.width, height: size.height, channels };
  };
  return {
    width,
    height,
    bytesPerPixel: (isCmyk ? 7 : isClipped ? 3 : channels) + heldBytesOf(facts, isTurned),
    bytesInRows: storedBytesOf(facts),
    scans: facts.format === 'jpeg' && facts.isProgressive ? scansIn(file) : 1,
    hasPalette: facts.isPalette,
    stopAfter: (ms) =>
      void (ms < MOST_TIMEOUT_MS && image.timeout({ seconds: Math.max(1, Math.ceil(ms / 1000)) })),
    decode: () => read({ width, height }),
    shrink({ window, scaled, kept }, filter) {
      const kernel = NEAREST_KERNELS[filter];
      // sharp enlarges with a shift of half a pixel, and weighs colours by their alpha.
      const enlarges = scaled.width > width || scaled.height > height;
      if (!kernel || enlarges || facts.hasAlpha || areaOf(window) < width * height) return;
      image.resize({ ...scaled, fit: 'fill', kernel, fastShrinkOnLoad: false }).extract(kept);
      return read(kept);
    },
  };
}

/** Their marker cannot occur among the pixels, though it can in a thumbnail or a comment. */
function scansIn(jpeg: Buffer): number {
  let count = 0;
  for (let at = 0; (at = jpeg.indexOf(START_OF_SCAN, at) + 1);) count++;
  return count;
}

function storedBytesOf({ channels, depth }: Metadata): number {
  return channels * (depth === 'uchar' ? 1 : depth === 'ushort' ? 2 : 4);
}

/** For each pixel. Only a plain JPEG or PNG that stays upright is decoded a few rows at a time. */
function heldBytesOf(facts: Metadata, isTurned: boolean): number {
  const { format, channels, isProgressive, chromaSubsampling, orientation = 1 } = facts;
  const whole = storedBytesOf(facts);
  const turning = isTurned && orientation > 2 ? whole : 0;
  if (format !== 'jpeg' && format !== 'png')
    return turning + Math.max(whole, 4) * (format === 'tiff' ? 1 : 2);
  if (!isProgressive) return turning;
  // A JPEG's coefficients have two bytes each.
  const halved = channels === 3 && chromaSubsampling === '4:2:0';
  return turning + (format === 'png' || halved ? whole : 2 * whole);
}
