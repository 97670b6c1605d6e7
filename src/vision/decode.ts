import { createRequire } from 'node:module';
import type sharpLibrary from 'sharp';
import { planGeometry, type Size } from './geometry.js';
import type { ImageInput } from './image-input.js';
import { resample } from './resample.js';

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

export interface Pixels extends Size {
  /** Interleaved, 8 bits each. */
  values: Uint8Array | Uint8ClampedArray;
  /** The picture's size before it was scaled. */
  source: Size;
}

export async function decodePixels(
  bytes: Uint8Array,
  { channels, steps, limitPixels }: ImageInput,
): Promise<Pixels> {
  const image = sharp()(bytes, {
    autoOrient: true,
    failOn: 'truncated',
    limitInputPixels: limitPixels && MAX_PIXELS,
  })
    .removeAlpha()
    .toColourspace(channels === 1 ? 'b-w' : 'srgb')
    .raw({ depth: 'uchar' });
  const source = (await image.metadata()).autoOrient;
  const plan = planGeometry(source, steps.geometry);
  const { scaled, region } = plan;
  if (region.left < 0 || region.top < 0)
    throw new Error(`it is smaller than ${region.width}x${region.height}`);

  const values =
    scaled.width > source.width || scaled.height > source.height
      ? resample(await image.toBuffer(), source, plan, steps.filter)
      : // The library's defaults are sharper than Pillow's filters, by up to a fifth of the range.
        await image
          .resize({ ...scaled, fit: 'fill', kernel: steps.filter, fastShrinkOnLoad: false })
          .extract(region)
          .toBuffer();
  return { values, width: region.width, height: region.height, source };
}
