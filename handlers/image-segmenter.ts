// An image in; for each pixel, its most likely class and that class's probability out.

import { defineHandler, type Tensor } from 'torchserve-node';
import { openModel } from 'torchserve-node/onnx';
import { classScorerOf, imageInputOf, readImage } from 'torchserve-node/vision';
import { likeliestClasses } from './parts/segments.js';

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
