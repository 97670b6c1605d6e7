// What a picture will take, from its header. A file of 200 KB can hold 179 million pixels.

import { TYPED_ARRAYS } from '../../formats/tensor/tensor.js';
import type { Cost } from '../../sdk/handler/cost.js';
import { areaOf, type Plan, type Size } from './geometry.js';
import type { ImageInput } from './image-input.js';
import type { Picture } from './picture.js';
import { pixelsBetween } from './resample.js';

/** A decoder takes as long to begin a row as for this many pixels. */
const LEAST_ROW = 8;
/** A decoder holds this many rows at a time. */
const BUFFERED_ROWS = 512;
/** The filter's weights, for each pixel along a side. */
const TAP_BYTES = 24;
/** Above either, a picture is decoded by itself. */
const [LARGE_BYTES, LARGE_SIDE] = [2 ** 26, 2 ** 17];
/** A progressive JPEG has about ten. Its pixels count once for each so many. */
const USUAL_SCANS = 64;

/** Gives whether it is large. */
export function addPicture(cost: Cost, picture: Picture, plan: Plan, input: ImageInput): boolean {
  const { width, height, bytesPerPixel, bytesInRows, scans = 1 } = picture;
  const repeats = Math.max(1, scans / USUAL_SCANS);
  const size = `The picture is ${width}x${height}`;
  const tensor = areaOf(plan.output) * input.channels * TYPED_ARRAYS[input.type].BYTES_PER_ELEMENT;
  const bytes =
    width * (height * bytesPerPixel + Math.min(height, BUFFERED_ROWS) * bytesInRows) +
    (width + height) * TAP_BYTES +
    (pixelsBetween(plan, input.steps.resampling) + areaOf(plan.kept)) * input.channels +
    // It is copied into its batch.
    2 * tensor;
  cost.check('pixels', areaOf(picture), `${size}, which exceeds the pixel limit`);
  cost.check('pixels', areaOf(picture) * repeats, `${size}, and is stored in ${scans} scans`);
  cost.check('imageSide', Math.max(width, height), size);
  if (!input.hasFixedWork)
    cost.check('inputPixels', areaOf(plan.output), shapeOf(plan.output, picture));
  cost.check('imageMemory', bytes, `${size}; send a smaller one`);
  cost.add(
    'pixels',
    Math.min(Math.max(width, LEAST_ROW) * height * repeats, cost.limitOf('pixels')),
  );
  return bytes > LARGE_BYTES || Math.max(width, height) > LARGE_SIDE;
}

/** The model's part. */
export function addInput(cost: Cost, size: Size, { hasFixedWork }: ImageInput): void {
  cost.add(
    'inputPixels',
    Math.min(areaOf(size), hasFixedWork ? cost.limitOf('inputPixels') : Infinity),
  );
}

function shapeOf(output: Size, { width, height }: Size): string {
  return `At ${width}x${height} the picture is too narrow or too large: it would become ${output.width}x${output.height}`;
}
