// Reads a handwritten digit that fills its picture, light on dark, in any size and format.

import { defineHandler } from 'torchserve-node';
import { floatsOf, openModel, softmax, topK } from 'torchserve-node/onnx';
import { imageInputOf, readImage } from 'torchserve-node/vision';

export const handle = defineHandler({
  async initialize(context) {
    const model = await openModel(context);
    return { model, input: imageInputOf(model, context) };
  },

  prepare: (picture, { input }) => readImage(picture, input),

  inference: (images, { model }) => model.runBatch(images),

  respond(outputs) {
    const [best] = topK(softmax(floatsOf(outputs, 'logits')), 1);
    return { digit: best?.index, probability: best?.score };
  },
});
