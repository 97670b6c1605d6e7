// An image in; for each pixel, its most likely class and that class's probability out.

import { defineHandler, type Tensor } from 'torchserve-node';
import { openModel, toFloat32 } from 'torchserve-node/onnx';
import { imageInputOf, readImage } from 'torchserve-node/vision';

export const handle = defineHandler({
  async initialize(context) {
    const model = await openModel(context);
    const output = model.outputs.find(({ name }) => name === 'out') ?? model.outputs[0];
    if (output?.dims.length !== 4)
      throw new Error('A segmenter gives [batch, classes, height, width]');
    return {
      model,
      input: imageInputOf(model, context),
      output: output.name,
    };
  },

  prepare: (image, { input }) => readImage(image, input),

  inference: (images, { model, output }) => model.runBatch(images, [output]),

  respond: (outputs, { output }) => likeliestClasses(outputs[output] as Tensor),
});

function likeliestClasses(scores: Tensor): Tensor {
  const [classes = 0, height = 0, width = 0] = scores.dims;
  const [logits, area] = [toFloat32(scores), height * width];
  const data = new Float32Array(2 * area);
  for (let pixel = 0; pixel < area; pixel++) {
    const logitOf = (index: number): number => logits[index * area + pixel] as number;
    let [best, total] = [0, 0];
    for (let index = 1; index < classes; index++) if (logitOf(index) > logitOf(best)) best = index;
    for (let index = 0; index < classes; index++) total += Math.exp(logitOf(index) - logitOf(best));
    data[2 * pixel] = best;
    data[2 * pixel + 1] = 1 / total;
  }
  return { type: 'float32', dims: [height, width, 2], data };
}
