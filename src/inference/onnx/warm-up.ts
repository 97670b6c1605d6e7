import { allocate, sizeOf, type Tensor } from '../../formats/tensor/tensor.js';
import { messageOf } from '../../sdk/handler/errors.js';
import type { OnnxModel, TensorSpec } from './model.js';

/** The first run plans memory and starts threads, which no request should wait for. */
export async function warmUp(model: OnnxModel): Promise<void> {
  try {
    await model.run(
      Object.fromEntries(model.inputs.map((input) => [input.name, sampleFor(input)])),
    );
  } catch (error) {
    // The input is a guess, and a sound model may refuse it.
    console.warn(
      `The model was not warmed up; set node.warmup to false to skip the attempt: ${messageOf(error)}`,
    );
  }
}

function sampleFor({ name, type, dims: declared }: TensorSpec): Tensor {
  const isImage = declared.length === 4 && !name.includes('past');
  const dims = declared.map((dim, axis) => {
    if (typeof dim === 'number') return dim;
    if (axis === 0) return 1;
    if (!isImage) return 8;
    return /channel/i.test(dim) ? 3 : 224;
  });
  const data = allocate(type, sizeOf(dims));
  if (name.includes('mask') && type !== 'string')
    (data as unknown[]).fill(type.endsWith('int64') ? 1n : 1);
  return { type, dims, data };
}
