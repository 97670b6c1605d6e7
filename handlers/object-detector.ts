// An image in; each thing found in it out, as `{"<label>": [x1, y1, x2, y2], "score": s}`.

import { defineHandler, expects, handlerSetting } from 'torchserve-node';
import { loadLabels, openModel } from 'torchserve-node/onnx';
import { imageInputOf, queryScorerOf, readImage } from 'torchserve-node/vision';
import {
  answerWith,
  detect,
  fromQueries,
  fromTorchvision,
  type Detection,
} from './parts/detections.js';

export const handle = defineHandler({
  async initialize(context) {
    const threshold = handlerSetting(context, 'threshold', expects.number(0, 1)) ?? 0.5;
    const model = await openModel(context);
    const gives = (...names: string[]): boolean =>
      names.every((name) => model.outputs.some((output) => output.name === name));
    const hasQueries = gives('logits', 'pred_boxes');
    if (!hasQueries && !gives('boxes', 'labels', 'scores'))
      throw new Error('A detector gives boxes, labels and scores, or logits and pred_boxes');
    // Both compare in float32. Transformers drops a score that equals the threshold, and TorchServe keeps it.
    const least = Math.fround(threshold);
    return {
      model,
      read: hasQueries ? fromQueries(queryScorerOf(context)) : fromTorchvision,
      isKept: ({ score }: Detection) => (hasQueries ? score > least : score >= least),
      input: imageInputOf(model, context, 'raw'),
      labelOf: loadLabels(context.modelDir),
    };
  },

  async prepare(request, { model, input, read }, context, idx) {
    const cost = context.costOf(idx);
    const image = await readImage(request, input, cost);
    cost.checkTime();
    return read(await detect(image, model), image);
  },

  inference: (detections) => detections,

  respond: (detections, { isKept, labelOf }) => answerWith(detections.filter(isKept), labelOf),
});
