import { createRequire } from 'node:module';
import type sharpLibrary from 'sharp';
import { roundHalfEven } from '../bodies/round.js';
import { enlarge } from './enlarge.js';
import type { ImageInput } from './image-input.js';

/** Where Pillow, and so the Python worker, refuses an image. */
const MAX_PIXELS = 178_956_970;

let library: typeof sharpLibrary | undefined;

function sharp(): typeof sharpLibrary {
  if (library) return library;
  library = createRequire(import.meta.url)('sharp') as typeof sharpLibrary;
  // No picture is seen twice.
  library.cache(false);
  return library;
}

/** Decodes, scales and crops as torchvision's Resize and CenterCrop do. Gives interleaved 8-bit pixels. */
export async function decodePixels(bytes: Uint8Array, input: ImageInput): Promise<Uint8Array> {
  const { width, height, channels, zoom } = input;
  const image = sharp()(bytes, {
    autoOrient: true,
    failOn: 'truncated',
    limitInputPixels: input.limitPixels && MAX_PIXELS,
  })
    .removeAlpha()
    .toColourspace(channels === 1 ? 'b-w' : 'srgb')
    .raw({ depth: 'uchar' });
  const source = (await image.metadata()).autoOrient;
  const scale = Math.max(
    Math.round(width * zoom) / source.width,
    Math.round(height * zoom) / source.height,
  );
  const side = (length: number): number => Math.floor(length * scale + 1e-6);
  const scaled = { width: side(source.width), height: side(source.height) };
  const region = {
    left: roundHalfEven((scaled.width - width) / 2),
    top: roundHalfEven((scaled.height - height) / 2),
    width,
    height,
  };
  if (scale > 1) return enlarge(await image.toBuffer(), channels, source, scaled, region);
  // The library's defaults are sharper than Pillow's bilinear filter, by up to a fifth of the range.
  return image
    .resize({ ...scaled, fit: 'fill', kernel: 'linear', fastShrinkOnLoad: false })
    .extract(region)
    .toBuffer();
}
