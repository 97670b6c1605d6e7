// An image in; for each pixel, its most likely class and that class's probability out.

import { defineHandler, type Tensor } from 'torchserve-node';
import { openModel, toFloat32 } from 'torchserve-node/onnx';
import { classScorerOf, imageInputOf, readImage } from 'torchserve-node/vision';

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
      // TorchServe's segmenter takes a softmax, whatever the number of classes.
      scoresOf: classScorerOf(context, output.name, 'softmax'),
    };
  },

  prepare: (image, { input }, context, idx) => readImage(image, input, context.costOf(idx)),

  inference: (images, { model, output }) => model.runBatch(images, [output]),

  respond: (outputs, { output, scoresOf }) => likeliestClasses(outputs[output] as Tensor, scoresOf),
});

function likeliestClasses(
  output: Tensor,
  scoresOf: (logits: Float32Array) => Float32Array,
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
