import { createRequire } from 'node:module';
import type sharpLibrary from 'sharp';
import type { ImageInput } from './image-input.js';

/** Where Pillow, and so the Python worker, refuses an image. */
const MAX_PIXELS = 178_956_970;
/** Scaling a sliver up to the input's size would take more memory than any real picture. */
const MAX_ASPECT_RATIO = 200;

let library: typeof sharpLibrary | undefined;

function sharp(): typeof sharpLibrary {
  if (library) return library;
  library = createRequire(import.meta.url)('sharp') as typeof sharpLibrary;
  // No picture is seen twice.
  library.cache(false);
  return library;
}

/** Decodes, scales and crops as torchvision's Resize and CenterCrop do. Gives interleaved 8-bit pixels. */
export async function decodePixels(bytes: Uint8Array, input: ImageInput): Promise<Buffer> {
  const { width, height, channels, zoom } = input;
  const image = sharp()(bytes, {
    autoOrient: true,
    failOn: 'truncated',
    limitInputPixels: input.limitPixels && MAX_PIXELS,
  });
  const source = (await image.metadata()).autoOrient;
  if (Math.max(source.width / source.height, source.height / source.width) > MAX_ASPECT_RATIO) {
    throw new Error(
      `it is ${source.width}x${source.height}, over ${MAX_ASPECT_RATIO} times as long as it is wide`,
    );
  }

  const scale = Math.max(
    Math.round(width * zoom) / source.width,
    Math.round(height * zoom) / source.height,
  );
  const [scaledWidth, scaledHeight] = [source.width, source.height].map((side) =>
    Math.floor(side * scale + 1e-6),
  ) as [number, number];
  return (
    image
      .removeAlpha()
      // The defaults are sharper than Pillow's bilinear filter, by up to a fifth of the range.
      .resize(scaledWidth, scaledHeight, { fit: 'fill', kernel: 'linear', fastShrinkOnLoad: false })
      .extract({
        left: margin(scaledWidth, width),
        top: margin(scaledHeight, height),
        width,
        height,
      })
      .toColourspace(channels === 1 ? 'b-w' : 'srgb')
      .raw({ depth: 'uchar' })
      .toBuffer()
  );
}

/** Half of the spare pixels, rounded half to even as in Python. */
function margin(side: number, kept: number): number {
  const half = (side - kept) / 2;
  return Number.isInteger(half) ? half : 2 * Math.round(half / 2);
}
