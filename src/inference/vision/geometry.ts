import { roundHalfEven } from '../../formats/tensor/round.js';

export interface Size {
  width: number;
  height: number;
}

export interface Region extends Size {
  left: number;
  top: number;
}

/** How a picture is scaled and cropped. With none of its fields, it stays as it is. */
export interface Geometry {
  /** Keeps the proportions, and makes it just cover this size. */
  cover?: Size;
  /** With `cover`, the most that the longer side may become. */
  longest?: number;
  stretch?: Size;
  /** The centre that is kept. torchvision rounds an odd margin to even; Transformers rounds it down. */
  crop?: Size & { rounding: 'even' | 'down' };
}

export function planGeometry(
  source: Size,
  { cover, longest = Infinity, stretch, crop }: Geometry,
): { scaled: Size; region: Region } {
  let scaled = stretch ?? source;
  if (cover) {
    const longer = Math.max(source.width, source.height);
    const scale = Math.min(
      Math.max(cover.width / source.width, cover.height / source.height),
      longest / longer,
    );
    const isCapped = scale === longest / longer;
    const side = (length: number): number =>
      Math.max(1, isCapped ? Math.round(length * scale) : Math.floor(length * scale + 1e-6));
    scaled = { width: side(source.width), height: side(source.height) };
  }
  const { width, height } = crop ?? scaled;
  const round = crop?.rounding === 'even' ? roundHalfEven : Math.floor;
  return {
    scaled,
    region: {
      left: round((scaled.width - width) / 2),
      top: round((scaled.height - height) / 2),
      width,
      height,
    },
  };
}
