// Pillow's conversions between colour modes, in its whole-number arithmetic.

import type { Raster } from './resample.js';

export function toGrey(raster: Raster): Raster {
  const { values: rgb, channels } = raster;
  if (channels === 1) return raster;
  const values = new Uint8Array(rgb.length / 3);
  for (let pixel = 0, at = 0; pixel < values.length; pixel++, at += 3) {
    const red = 19_595 * (rgb[at] as number);
    const green = 38_470 * (rgb[at + 1] as number);
    const blue = 7_471 * (rgb[at + 2] as number);
    values[pixel] = (red + green + blue + 0x8000) >> 16;
  }
  return { ...raster, values, channels: 1 };
}

/** CMYK to RGB, with no printer's profile. */
export function withoutInks(inks: Uint8Array): Uint8Array {
  const rgb = new Uint8Array((inks.length / 4) * 3);
  for (let from = 0, to = 0; from < inks.length; from += 4) {
    const light = 255 - (inks[from + 3] as number);
    for (let ink = 0; ink < 3; ink++)
      rgb[to++] = light - Math.round(((inks[from + ink] as number) * light) / 255);
  }
  return rgb;
}

/** 16-bit grey to 8 bits: Pillow does not scale it, so all above 255 is white. */
export function clipped(deep: Uint8Array): Uint8Array {
  const levels = new Uint16Array(deep.buffer, deep.byteOffset, deep.length / 2);
  return new Uint8Array(new Uint8ClampedArray(levels).buffer);
}
