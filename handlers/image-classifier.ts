// An image in, its most likely labels and their probabilities out.

import { defineHandler, expects, handlerSetting } from 'torchserve-node';
import {
  floatsOf,
  loadLabels,
  openModel,
  scoresByLabel,
  softmax,
  topK,
} from 'torchserve-node/onnx';
import { imageInputOf, readImage } from 'torchserve-node/vision';

export const handle = defineHandler({
  async initialize(context) {
    const k = handlerSetting(context, 'topk', expects.whole(1)) ?? 5;
    const model = await openModel(context);
    const labelOf = loadLabels(context.modelDir, model.outputs[0]);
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

  respond: (outputs, { output, labelOf, k }) =>
    scoresByLabel(topK(softmax(floatsOf(outputs, output)), k), labelOf),
});
