import { Cost } from '../../sdk/handler/cost.js';
import { invalidImage } from './blame.js';
import { toGrey } from './colours.js';
import {
  areaOf,
  isSameSize,
  planGeometry,
  type Geometry,
  type Plan,
  type Size,
} from './geometry.js';
import type { ImageInput } from './image-input.js';
import { alone } from './large-pictures.js';
import { addInput, addPicture } from './picture-cost.js';
import { openPicture } from './picture.js';
import { finalSizeOf, type Stage } from './preprocessing.js';
import { pixelsBetween, resample, type Raster } from './resample.js';

/** About what scaling takes for a pixel. Nothing can interrupt it. */
const SCALING_MS = 30e-6;
const NEAREST = 'nearest' as const;

export interface Pixels {
  /** The plan's `kept`. A grey picture has one channel, whatever the model takes. */
  raster: Raster;
  plan: Plan;
  /** The picture's size before it was scaled. */
  source: Size;
}

export async function decodePixels(
  file: Buffer,
  input: ImageInput,
  cost = new Cost(input.limits),
): Promise<Pixels> {
  const { channels, steps, reading, exactScaling = true } = input;
  const { greys = channels === 1, later = [] } = steps;
  const fixed = finalSizeOf(steps);
  // At once, so that an envelope's pictures are not all opened together.
  if (fixed) addInput(cost, fixed, input);
  const picture = await openPicture(file, reading);
  const source = { width: picture.width, height: picture.height };
  const plan = planFor(source, steps.geometry);
  if (steps.geometry.crop?.anchor === 'corner' && !isSameSize(plan.kept, plan.scaled))
    invalidImage(`scaled to ${textOf(plan.scaled)}, it cannot be padded to ${textOf(plan.output)}`);
  const isLarge = addPicture(cost, picture, plan, input);
  let size = plan.output;
  for (const { geometry } of later) {
    const next = planFor(size, geometry);
    cost.check('inputPixels', Math.max(areaOf(next.output), pixelsBetween(next, steps.resampling)));
    size = next.output;
  }
  if (input.size && !isSameSize(size, input.size))
    invalidImage(`it comes to ${textOf(size)}, and the model takes ${textOf(input.size)}`);
  if (!fixed) addInput(cost, size, input);

  const inModelColours = (raster: Raster): Raster => (greys ? toGrey(raster) : raster);
  // Pillow cannot blend a palette's entries.
  const keepsPalette = picture.hasPalette && !greys && later.some((stage) => stage.greys);
  const resampling = keepsPalette ? { ...steps.resampling, filter: NEAREST } : steps.resampling;
  const scale = async (): Promise<Pixels> => {
    if (isLarge) picture.stopAfter?.(cost.deadline.msLeft);
    const shrunk = exactScaling ? undefined : picture.shrink?.(plan, resampling.filter);
    const raster = await (shrunk ?? picture.decode()).finally(() => isLarge && cost.checkTime());
    if (shrunk) return { raster: inModelColours(raster), plan, source };
    if (isLarge) cost.checkTime(SCALING_MS * areaOf(source));
    return { raster: resample(inModelColours(raster), plan, resampling), plan, source };
  };
  const first = await (isLarge ? alone(() => (cost.checkTime(), scale())) : scale());
  return later.reduce(passAgain, first);
}

function planFor(source: Size, geometry: Geometry): Plan {
  const plan = planGeometry(source, geometry);
  if (areaOf(plan.scaled) < 1)
    invalidImage(`at ${textOf(source)} it is too narrow: it would become ${textOf(plan.scaled)}`);
  return plan;
}

function passAgain(pixels: Pixels, { greys, geometry, resampling }: Stage): Pixels {
  const whole = padded(pixels);
  const plan = planGeometry(whole, geometry);
  return { ...pixels, plan, raster: resample(greys ? toGrey(whole) : whole, plan, resampling) };
}

function padded({ raster, plan: { output, place } }: Pixels): Raster {
  if (isSameSize(raster, output)) return raster;
  const { channels } = raster;
  const [values, stride] = [new Uint8Array(areaOf(output) * channels), place.width * channels];
  for (let row = 0; row < place.height; row++) {
    const line = raster.values.subarray(row * stride, (row + 1) * stride);
    values.set(line, ((place.top + row) * output.width + place.left) * channels);
  }
  return { ...output, values, channels };
}

function textOf({ width, height }: Size): string {
  return `${width}x${height}`;
}
