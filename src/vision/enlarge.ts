// Bilinear enlargement as Pillow does it. The image library's is shifted by half a pixel, which
// changes a sharp edge by up to a third of the range. Only small pictures come here.

export interface Size {
  width: number;
  height: number;
}

export interface Region extends Size {
  left: number;
  top: number;
}

/** Scales interleaved pixels from `source` up to `scaled`, and gives only `region` of the result. */
export function enlarge(
  pixels: Uint8Array,
  channels: number,
  source: Size,
  scaled: Size,
  region: Region,
): Uint8Array {
  const rows = taps(source.height, scaled.height, region.top, region.height);
  const columns = taps(source.width, scaled.width, region.left, region.width);
  const output = new Uint8Array(region.width * region.height * channels);
  const mix = (a: number, b: number, weight: number): number => Math.round(a + (b - a) * weight);
  const at = (row: number, column: number, channel: number): number =>
    pixels[(row * source.width + column) * channels + channel] as number;

  let next = 0;
  for (const y of rows) {
    for (const x of columns) {
      for (let channel = 0; channel < channels; channel++) {
        const above = mix(
          at(y.before, x.before, channel),
          at(y.before, x.after, channel),
          x.weight,
        );
        const below = mix(at(y.after, x.before, channel), at(y.after, x.after, channel), x.weight);
        output[next++] = mix(above, below, y.weight);
      }
    }
  }
  return output;
}

/** For each output pixel along one axis, the two source pixels around its centre. */
function taps(
  from: number,
  to: number,
  start: number,
  count: number,
): { before: number; after: number; weight: number }[] {
  return Array.from({ length: count }, (_, index) => {
    const centre = Math.min(Math.max(((start + index + 0.5) * from) / to - 0.5, 0), from - 1);
    return { before: Math.floor(centre), after: Math.ceil(centre), weight: centre % 1 };
  });
}
