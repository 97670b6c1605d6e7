// Made-up pictures, with what shows a wrong filter, crop, flip or channel order: slopes of colour,
// sharp edges, fine stripes, and no symmetry.

import type { Picture } from '../../../../handlers/proofs/proof.js';

type Colour = [red: number, green: number, blue: number];

export async function drawPicture({ width, height, format, colours }: Picture): Promise<Buffer> {
  const { default: sharp } = await import('sharp');
  const channels = colours === 'transparent' ? 4 : 3;
  const pixels = Buffer.alloc(width * height * channels);
  for (let y = 0; y < height; y++) {
    for (let x = 0; x < width; x++) {
      const pixel = [...colourAt(x, y, width, height), 255 - (200 * x) / width];
      pixels.set(pixel.slice(0, channels), (y * width + x) * channels);
    }
  }
  const picture = sharp(pixels, { raw: { width, height, channels } });
  return (colours === 'grey' ? picture.toColourspace('b-w') : picture).toFormat(format).toBuffer();
}

function colourAt(x: number, y: number, width: number, height: number): Colour {
  const [across, down, side] = [x / width, y / height, Math.min(width, height)];
  const distance = (left: number, top: number): number =>
    Math.hypot(x - left * width, y - top * height) / side;
  // An orange ball, a white sun, and a house with a striped wall, on a chequered field.
  if (distance(0.38, 0.6) < 0.22) return [255 - 300 * distance(0.33, 0.52), 120, 10];
  if (distance(0.85, 0.15) < 0.09) return [255, 255, 255];
  if (across > 0.6 && across < 0.8 && down > 0.35 && down < 0.8)
    return x % 5 < 2 ? [0, 0, 0] : [200, 20, 60];
  if (down < 0.55) return [60 + 120 * across, 130 + 150 * down, 250 - 60 * across];
  const isDark = (Math.floor(x / 7) + Math.floor(y / 4)) % 2 === 0;
  return [30 + 70 * across, (isDark ? 90 : 170) + ((x * y) % 23), 60 - 50 * down];
}
