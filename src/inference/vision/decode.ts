import { Cost } from '../../sdk/handler/cost.js';
import { invalidImage } from './blame.js';
import { toGrey } from './colours.js';
import { areaOf, fixedSizeOf, isSameSize, planGeometry, type Plan, type Size } from './geometry.js';
import type { ImageInput } from './image-input.js';
import { alone } from './large-pictures.js';
import { addInput, addPicture } from './picture-cost.js';
import { openPicture } from './picture.js';
import { resample, type Raster } from './resample.js';

/** About what scaling takes for a pixel. Nothing can interrupt it. */
const SCALING_MS = 30e-6;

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
  const fixed = fixedSizeOf(steps.geometry);
  // At once, so that an envelope's pictures are not all opened together.
  if (fixed) addInput(cost, fixed, input);
  const picture = await openPicture(file, reading);
  const source = { width: picture.width, height: picture.height };
  const plan = planGeometry(source, steps.geometry);
  if (areaOf(plan.scaled) < 1)
    invalidImage(`at ${textOf(source)} it is too narrow: it would become ${textOf(plan.scaled)}`);
  if (steps.geometry.crop?.anchor === 'corner' && !isSameSize(plan.kept, plan.scaled))
    invalidImage(`scaled to ${textOf(plan.scaled)}, it cannot be padded to ${textOf(plan.output)}`);
  const isLarge = addPicture(cost, picture, plan, input);
  if (!fixed) addInput(cost, plan.output, input);

  const inModelColours = (raster: Raster): Raster => (channels === 1 ? toGrey(raster) : raster);
  const scale = async (): Promise<Pixels> => {
    if (isLarge) picture.stopAfter?.(cost.deadline.msLeft);
    const shrunk = exactScaling ? undefined : picture.shrink?.(plan, steps.resampling.filter);
    const raster = await (shrunk ?? picture.decode()).finally(() => isLarge && cost.checkTime());
    if (shrunk) return { raster: inModelColours(raster), plan, source };
    if (isLarge) cost.checkTime(SCALING_MS * areaOf(source));
    return { raster: resample(inModelColours(raster), plan, steps.resampling), plan, source };
  };
  return isLarge ? alone(() => (cost.checkTime(), scale())) : scale();
}

function textOf({ width, height }: Size): string {
  return `${width}x${height}`;
}
