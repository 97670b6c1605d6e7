// An image in, its most likely labels and their probabilities out.

import { defineHandler, handlerSetting, type Tensor } from 'torchserve-node';
import { loadLabelMapping, openModel, softmax, toFloat32, topK } from 'torchserve-node/onnx';
import { imageInputOf, readImage } from 'torchserve-node/vision';

const isCount = (value: unknown): value is number => Number.isInteger(value) && Number(value) > 0;

export const handle = defineHandler({
  async initialize(context) {
    const k = handlerSetting(context, 'topk', 'a whole number above 0', isCount) ?? 5;
    const labels = loadLabelMapping(context.modelDir);
    const model = await openModel(context);
    return {
      model,
      input: imageInputOf(model, context),
      output: model.outputs[0]?.name ?? '',
      labels,
      k,
    };
  },

  prepare: (image, { input }) => readImage(image, input),

  inference: (images, { model, output }) => model.runBatch(images, [output]),

  // A Map, because an object would reorder labels that are numbers.
  respond: (outputs, { output, labels, k }) =>
    new Map(
      topK(softmax(toFloat32(outputs[output] as Tensor)), k).map(({ index, score }) => [
        labels?.[index] ?? String(index),
        Math.fround(score),
      ]),
    ),
});
