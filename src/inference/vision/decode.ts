import { invalidImage } from './blame.js';
import { toGrey } from './colours.js';
import { areaOf, fixedSizeOf, isSameSize, planGeometry, type Plan, type Size } from './geometry.js';
import type { ImageInput } from './image-input.js';
import { openPicture } from './picture.js';
import { resample, type Raster } from './resample.js';

/** Where Pillow, and so the Python worker, refuses an image. */
const MAX_PIXELS = 178_956_970;
/** Pictures above this size are decoded one at a time, so that a batch does not hold them all. */
const LARGE_PIXELS = 2 ** 24;

let lastLarge: Promise<unknown> = Promise.resolve();

export interface Pixels {
  /** The plan's `kept`. A grey picture has one channel, whatever the model takes. */
  raster: Raster;
  plan: Plan;
  /** The picture's size before it was scaled. */
  source: Size;
}

export async function decodePixels(file: Buffer, input: ImageInput): Promise<Pixels> {
  const { channels, steps, reading, limitPixels, exactScaling = true } = input;
  const picture = await openPicture(file, reading);
  const source = { width: picture.width, height: picture.height };
  if (limitPixels && areaOf(source) > MAX_PIXELS)
    invalidImage(`at ${textOf(source)} it exceeds the pixel limit of ${MAX_PIXELS}`);
  const plan = planGeometry(source, steps.geometry);
  const isBoundless = limitPixels && !fixedSizeOf(steps.geometry);
  if (areaOf(plan.scaled) < 1 || (isBoundless && areaOf(plan.output) > MAX_PIXELS))
    invalidImage(`at ${textOf(source)} it is too narrow: it would become ${textOf(plan.scaled)}`);
  if (steps.geometry.crop?.anchor === 'corner' && !isSameSize(plan.kept, plan.scaled))
    invalidImage(`scaled to ${textOf(plan.scaled)}, it cannot be padded to ${textOf(plan.output)}`);

  const inModelColours = (raster: Raster): Raster => (channels === 1 ? toGrey(raster) : raster);
  const shrunk = exactScaling ? undefined : picture.shrink?.(plan, steps.resampling.filter);
  if (shrunk) return { raster: inModelColours(await shrunk), plan, source };

  const scale = async (): Promise<Pixels> => ({
    raster: resample(inModelColours(await picture.decode()), plan, steps.resampling),
    plan,
    source,
  });
  if (areaOf(source) <= LARGE_PIXELS) return scale();
  const pixels = lastLarge.then(scale);
  lastLarge = Promise.allSettled([pixels]).then(() => undefined);
  return pixels;
}

function textOf({ width, height }: Size): string {
  return `${width}x${height}`;
}
