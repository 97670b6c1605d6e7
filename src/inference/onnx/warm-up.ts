import { CHECKPOINT_CONFIG } from '../../formats/model-dir/companions.js';
import { readSettings } from '../../formats/model-dir/settings.js';
import { allocate, sizeOf, type Tensor } from '../../formats/tensor/tensor.js';
import type { Context } from '../../sdk/handler/context.js';
import { messageOf } from '../../sdk/handler/errors.js';
import type { OnnxModel, Tensors, TensorSpec } from './model.js';
import { readModelJson } from './model-json.js';

const USUAL_SIDE = 224;

/**
 * The first run plans memory and starts threads, which no request should wait for. Its input is a
 * guess, which a sound model may refuse, so a failure does not fail the load.
 */
export async function warmUp(context: Context, run: () => Promise<unknown>): Promise<void> {
  if (!readSettings(context.modelYamlConfig).warmup) return;
  try {
    await run();
  } catch (error) {
    console.warn(
      `The model was not warmed up; set node.warmup to false to skip the attempt: ${messageOf(error)}`,
    );
  }
}

export function madeUpFeeds({ inputs }: OnnxModel, context: Context): Tensors {
  return Object.fromEntries(inputs.map((input) => [input.name, sampleFor(input, context)]));
}

/** A vision transformer's graph declares any size, but runs only at its checkpoint's. */
function pictureSide(context: Context, isWidth: boolean): number {
  const sides = [readModelJson(context, CHECKPOINT_CONFIG).image_size].flat();
  const side = sides.at(isWidth ? -1 : 0);
  return typeof side === 'number' && Number.isInteger(side) && side > 0 ? side : USUAL_SIDE;
}

function sampleFor({ name, type, dims: declared }: TensorSpec, context: Context): Tensor {
  const isImage = declared.length === 4 && !name.includes('past');
  const dims = declared.map((dim, axis) => {
    if (typeof dim === 'number') return dim;
    if (axis === 0) return 1;
    if (!isImage) return 8;
    return /channel/i.test(dim) ? 3 : pictureSide(context, axis === 3);
  });
  const data = allocate(type, sizeOf(dims));
  if (name.includes('mask') && type !== 'string')
    (data as unknown[]).fill(type.endsWith('int64') ? 1n : 1);
  return { type, dims, data };
}
