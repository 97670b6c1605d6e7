// An image in, its most likely labels and their probabilities out.

import { defineHandler, expects, handlerSetting } from 'torchserve-node';
import { floatsOf, loadLabels, openModel, scoresByLabel, topK } from 'torchserve-node/onnx';
import { classScorerOf, imageInputOf, readImage } from 'torchserve-node/vision';
import { occludePicture, windowOf } from './parts/occlusion.js';

export const handle = defineHandler({
  async initialize(context) {
    const k = handlerSetting(context, 'topk', expects.whole(1)) ?? 5;
    const model = await openModel(context);
    const labelOf = loadLabels(context.modelDir, model.outputs[0]);
    const output = model.outputs[0]?.name ?? '';
    return {
      model,
      input: imageInputOf(model, context),
      output,
      scoresOf: classScorerOf(context, output),
      labelOf,
      k,
      window: windowOf(context),
    };
  },

  prepare: (image, { input }, context, idx) => readImage(image, input, context.costOf(idx)),

  inference: (images, { model, output }) => model.runBatch(images, [output]),

  respond: (outputs, { output, scoresOf, labelOf, k }) =>
    scoresByLabel(topK(scoresOf(floatsOf(outputs, output)), k), labelOf),

  async explainHandle(request, { model, input, window }, context, idx, target) {
    const cost = context.costOf(idx);
    const image = await readImage(request, input, cost);
    return occludePicture(image, { model, input, window, target, cost });
  },
});
