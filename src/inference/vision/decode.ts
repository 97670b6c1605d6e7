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
  { channels, steps, limitPixels, exactScaling }: ImageInput,
): Promise<Pixels> {
  // Models are trained on what Pillow reads, and Pillow applies no colour profile.
  const image = sharp()(bytes, {
    autoOrient: true,
    ignoreIcc: true,
    failOn: 'truncated',
    limitInputPixels: limitPixels && MAX_PIXELS,
  });
  const { autoOrient: source, space } = await image.metadata();
  const plan = planGeometry(source, steps.geometry);
  const { scaled, region } = plan;
  if (region.left < 0 || region.top < 0)
    throw new Error(`it is smaller than ${region.width}x${region.height}`);

  const isCmyk = space === 'cmyk';
  if (isCmyk) image.pipelineColourspace('cmyk');
  image
    .removeAlpha()
    .toColourspace(isCmyk ? 'cmyk' : channels === 1 ? 'b-w' : 'srgb')
    .raw({ depth: 'uchar' });
  const enlarges = scaled.width > source.width || scaled.height > source.height;
  const scalesHere = enlarges || exactScaling === true;
  // The library's defaults are sharper than Pillow's filters, by up to a fifth of the range.
  if (!scalesHere)
    image
      .resize({ ...scaled, fit: 'fill', kernel: steps.filter, fastShrinkOnLoad: false })
      .extract(region);

  // The library keeps its error text in one buffer for all threads, so it can be lost, or another picture's.
  const read = await image.toBuffer().catch((cause: unknown) => {
    throw new Error('it is damaged or cut short', { cause });
  });
  const colours = isCmyk ? withoutInks(read, channels) : read;
  const values = scalesHere ? resample(colours, source, plan, steps.filter) : colours;
  return { values, width: region.width, height: region.height, source };
}

/** CMYK to RGB or grey by Pillow's plain arithmetic. The library would assume a printer's profile. */
function withoutInks(inks: Uint8Array, channels: 1 | 3): Uint8Array {
  const light = (pixel: number, ink: number): number =>
    ((255 - (inks[4 * pixel + ink] ?? 0)) * (255 - (inks[4 * pixel + 3] ?? 0))) / 255;
  const grey = (pixel: number): number =>
    0.299 * light(pixel, 0) + 0.587 * light(pixel, 1) + 0.114 * light(pixel, 2);
  return new Uint8Array((inks.length / 4) * channels).map((_, at) =>
    Math.round(channels === 1 ? grey(at) : light(Math.floor(at / 3), at % 3)),
  );
}
