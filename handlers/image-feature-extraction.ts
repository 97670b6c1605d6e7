// An image in, one vector out.

import { defineHandler, expects, handlerSetting } from 'torchserve-node';
import { floatsOf, openModel } from 'torchserve-node/onnx';
import { imageInputOf, readImage } from 'torchserve-node/vision';

/** `export` writes the first. */
const POOLED = ['image_embedding', 'image_embeds', 'pooler_output'];
/** As in PyTorch, a shorter vector is divided by this. */
const LEAST_LENGTH = 1e-12;

export const handle = defineHandler({
  async initialize(context) {
    const normalizes = handlerSetting(context, 'normalize', expects.boolean) ?? true;
    const model = await openModel(context);
    const { outputs } = model;
    const { name = '', dims = [] } =
      outputs.find((one) => POOLED.includes(one.name)) ?? outputs[0] ?? {};
    if (dims.length < 2 || dims.slice(2).some((size) => size !== 1))
      throw new Error(
        `The model must give one vector for an image, and "${name}" is [${dims.join(', ')}]. Export its checkpoint with --task image-feature-extraction, which pools it.`,
      );
    return { model, input: imageInputOf(model, context), name, normalizes };
  },

  prepare: (image, { input }, context, idx) => readImage(image, input, context.costOf(idx)),

  inference: (images, { model, name }) => model.runBatch(images, [name]),

  respond(outputs, { name, normalizes }) {
    const vector = floatsOf(outputs, name);
    if (!normalizes) return vector;
    const length = Math.sqrt(vector.reduce((sum, value) => sum + value * value, 0));
    return vector.map((value) => value / Math.max(length, LEAST_LENGTH));
  },
});
