import type { Tensor } from 'torchserve-node';
import { toFloat32 } from 'torchserve-node/onnx';

/** From `[classes, height, width]` to each pixel's class and that class's probability. */
export function likeliestClasses(
  output: Tensor,
  scoresOf: (logits: Float32Array) => ArrayLike<number>,
): Tensor {
  const [classes = 0, height = 0, width = 0] = output.dims;
  const [values, area] = [toFloat32(output), height * width];
  const [data, logits] = [new Float32Array(2 * area), new Float32Array(classes)];
  for (let pixel = 0; pixel < area; pixel++) {
    let best = 0;
    for (let index = 0; index < classes; index++) {
      logits[index] = values[index * area + pixel] as number;
      if ((logits[index] as number) > (logits[best] as number)) best = index;
    }
    data[2 * pixel] = best;
    data[2 * pixel + 1] = scoresOf(logits)[best] as number;
  }
  return { type: 'float32', dims: [height, width, 2], data };
}
