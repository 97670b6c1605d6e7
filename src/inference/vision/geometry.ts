// Where a picture's pixels go. Each rule repeats Python's arithmetic in Python's order, since one
// rounding the other way moves every pixel.

import { roundHalfEven } from '../../formats/tensor/round.js';

export interface Size {
  width: number;
  height: number;
}

export interface Region extends Size {
  left: number;
  top: number;
}

/** A size for every picture, or the size for each. */
export type Scale = Size | ((source: Size) => Size);

/** From half of the margin to where a crop starts. The margin is negative where the crop pads. */
const ANCHORS = {
  transformers: Math.floor,
  inward: Math.trunc,
  torchvision: (half: number) => (half < 0 ? Math.trunc(half) : roundHalfEven(half)),
  corner: () => 0,
};

export type Anchor = keyof typeof ANCHORS;

export interface Crop {
  size: Scale;
  anchor: Anchor;
}

/** How a picture is scaled and cropped. With none of its fields, it stays as it is. */
export interface Geometry {
  /** A crop before the scaling, which lies within the picture. */
  window?: Crop;
  scale?: Scale;
  /** A crop after the scaling. What it keeps beyond the picture is padding. */
  crop?: Crop;
}

/** `window` of the picture is scaled to `scaled`, and `kept` of that is put at `place` in `output`. */
export interface Plan {
  window: Region;
  scaled: Size;
  kept: Region;
  place: Region;
  output: Size;
}

export const square = (side: number): Size => ({ width: side, height: side });
export const areaOf = ({ width, height }: Size): number => width * height;
export const isSameSize = (a: Size, b: Size): boolean =>
  a.width === b.width && a.height === b.height;

export function bothSides(size: Size, change: (length: number) => number): Size {
  return { width: change(size.width), height: change(size.height) };
}

export function planGeometry(source: Size, { window: first, scale, crop }: Geometry): Plan {
  const window = regionOf(source, first);
  const scaled = sized(scale, window);
  const { left, top, ...output } = regionOf(scaled, crop);
  const start = { left: Math.max(0, left), top: Math.max(0, top) };
  const shown = {
    width: Math.min(scaled.width, left + output.width) - start.left,
    height: Math.min(scaled.height, top + output.height) - start.top,
  };
  return {
    window,
    scaled,
    kept: { ...start, ...shown },
    place: { left: start.left - left, top: start.top - top, ...shown },
    output,
  };
}

/** The size that every picture gets, if there is one. */
export function fixedSizeOf({ scale, crop }: Geometry): Size | undefined {
  const last = crop?.size ?? scale;
  return typeof last === 'function' ? undefined : last;
}

function sized(scale: Scale | undefined, source: Size): Size {
  const { width, height } = typeof scale === 'function' ? scale(source) : (scale ?? source);
  return { width, height };
}

function regionOf(source: Size, crop: Crop | undefined): Region {
  const size = sized(crop?.size, source);
  const anchor = ANCHORS[crop?.anchor ?? 'corner'];
  return {
    left: anchor((source.width - size.width) / 2),
    top: anchor((source.height - size.height) / 2),
    ...size,
  };
}

/** Keeps the proportions, and gives the shorter side this length. */
export function shorterSideTo(length: number): (source: Size) => Size {
  return (source) =>
    bothSides(source, (side) =>
      Math.floor((length * side) / Math.min(source.width, source.height)),
    );
}

/** Keeps the proportions, and just covers this size. */
export function covering({ width, height }: Size): (source: Size) => Size {
  return (source) => {
    const [to, from] =
      width * source.height > height * source.width
        ? [width, source.width]
        : [height, source.height];
    return bothSides(source, (side) => Math.floor((to * side) / from));
  };
}

/** Keeps the proportions, and just fits into this size. */
export function fitting({ width, height }: Size): (source: Size) => Size {
  return (source) => {
    const factor = Math.min(height / source.height, width / source.width);
    return bothSides(source, (side) => Math.floor(side * factor));
  };
}

/**
 * DETR's rule: the shorter side becomes `shortest`, unless the longer would then pass `longest`.
 *
 * @param sparesTall Whether an upright picture whose width is already right stays as it is.
 */
export function between(
  shortest: number,
  longest: number,
  sparesTall = true,
): (source: Size) => Size {
  return (source) => {
    const isTall = source.width < source.height;
    const [short, long] = isTall ? [source.width, source.height] : [source.height, source.width];
    const exact = (long / short) * shortest > longest ? (longest * short) / long : shortest;
    const [newShort, newLong] = [roundHalfEven(exact), Math.floor((exact * long) / short)];
    if (newShort === short && (sparesTall || !isTall)) return source;
    return isTall ? { width: newShort, height: newLong } : { width: newLong, height: newShort };
  };
}
