// An image in, its most likely labels and their probabilities out.

import { defineHandler, expects, handlerSetting } from 'torchserve-node';
import { floatsOf, loadLabels, openModel, softmax, topK } from 'torchserve-node/onnx';
import { imageInputOf, readImage } from 'torchserve-node/vision';

export const handle = defineHandler({
  async initialize(context) {
    const k = handlerSetting(context, 'topk', expects.whole(1)) ?? 5;
    const labelOf = loadLabels(context.modelDir);
    const model = await openModel(context);
    return {
      model,
      input: imageInputOf(model, context),
      output: model.outputs[0]?.name ?? '',
      labelOf,
      k,
    };
  },

  prepare: (image, { input }) => readImage(image, input),

  inference: (images, { model, output }) => model.runBatch(images, [output]),

  // A Map, because an object would reorder labels that are numbers.
  respond: (outputs, { output, labelOf, k }) =>
    new Map(
      topK(softmax(floatsOf(outputs, output)), k).map(({ index, score }) => [
        labelOf(index),
        Math.fround(score),
      ]),
    ),
});
