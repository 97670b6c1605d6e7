// Twins of TorchServe's handlers for pictures.

import { stack, toFloat32, unstack, type Tensor } from '../../src/formats/tensor/tensor.js';
import { BaseHandler, checkRowsOf } from '../../src/inference/onnx/base-handler.js';
import { scoresByLabel } from '../../src/inference/onnx/labels.js';
import type { Tensors } from '../../src/inference/onnx/model.js';
import { softmax, topK } from '../../src/inference/onnx/scores.js';
import { imageInputOf, type ImageInput } from '../../src/inference/vision/image-input.js';
import { IMAGENET } from '../../src/inference/vision/preprocessing.js';
import { readImage, type Image } from '../../src/inference/vision/read-image.js';
import {
  CenterCrop,
  Compose,
  Normalize,
  Resize,
  ToTensor,
  type Transform,
} from '../../src/inference/vision/transforms.js';
import type { Context } from '../../src/sdk/handler/context.js';
import type { RequestData } from '../../src/sdk/handler/define.js';
import { inputOf } from '../../src/sdk/handler/input.js';
import { answerWith, detect, fromTorchvision } from '../parts/detections.js';
import { occludePicture, windowOf } from '../parts/occlusion.js';
import { likeliestClasses } from '../parts/segments.js';
import { explainEach } from './explain-each.js';
import { labellerOf } from './class-labels.js';

const USUAL = Compose([
  Resize(256),
  CenterCrop(224),
  ToTensor(),
  Normalize(IMAGENET.mean, IMAGENET.std),
]);

/** Reads each request as a picture, and stacks them. */
export class VisionHandler extends BaseHandler {
  /** If it is not set, pictures get the steps that `image_classifier` would give them. */
  imageProcessing: Transform | undefined;

  override async initialize(context: Context): Promise<void> {
    await super.initialize(context);
    windowOf(context);
    if (this.imageProcessing !== USUAL) pictureInputOf(this);
  }

  /** Gives a tensor of `[batch, channels, height, width]`. */
  override async preprocess(data: RequestData[]): Promise<unknown> {
    return stack(await Promise.all(data.map((row, idx) => pictureOf(this, row, idx))));
  }

  override explainHandle(pictures: unknown, rawData: RequestData[]): unknown {
    const own = unstack(pictures as Tensor).map((picture) => stack([picture]));
    return explainEach(this, own, rawData);
  }

  /** By occlusion. It is called for each request, with a batch of that one picture. */
  override getInsights(pictures: unknown, _: unknown, target: unknown, idx = 0): unknown {
    const { model, context } = this;
    const [input, window, cost] = [pictureInputOf(this), windowOf(context), context.costOf(idx)];
    return Promise.all(
      unstack(pictures as Tensor).map((picture) =>
        occludePicture(picture, { model, input, window, target, cost }),
      ),
    );
  }
}

export class ImageClassifier extends VisionHandler {
  override imageProcessing = USUAL;
  topk = 5;

  setMaxResultClasses(topk: number): void {
    this.topk = topk;
  }

  getMaxResultClasses(): number {
    return this.topk;
  }

  /** Takes the model's `[batch, classes]`. */
  override postprocess(data: unknown): unknown {
    return unstack(data as Tensor).map((row) =>
      scoresByLabel(topK(softmax(toFloat32(row)), this.topk), labellerOf(this.mapping)),
    );
  }
}

export class ObjectDetector extends VisionHandler {
  override imageProcessing = Compose([ToTensor()]);
  threshold = 0.5;

  /** Gives `boxes`, `labels` and `scores` for each picture. */
  override async inference(data: unknown): Promise<unknown> {
    const found: Tensors[] = [];
    for (const picture of unstack(data as Tensor)) {
      const [, height = 1, width = 1] = picture.dims;
      found.push(await detect({ ...picture, source: { width, height } }, this.model));
    }
    return found;
  }

  /** As in Python, the boxes are in the pixels that the model was given. */
  override postprocess(data: unknown): unknown {
    const unscaled = { dims: [], source: { width: 1, height: 1 } };
    return (data as Tensors[]).map((outputs) =>
      answerWith(
        fromTorchvision(outputs, unscaled).filter(
          ({ score }) => score >= Math.fround(this.threshold),
        ),
        labellerOf(this.mapping),
      ),
    );
  }
}

export class ImageSegmenter extends VisionHandler {
  override imageProcessing = USUAL;

  /** Takes `[batch, classes, height, width]`, or outputs by name with that as `out`. */
  override postprocess(data: unknown): unknown {
    return unstack((data as Tensors).out ?? (data as Tensor)).map((row) =>
      likeliestClasses(row, softmax),
    );
  }
}

/** A subclass may set its transforms at any time. */
const inputs = new WeakMap<VisionHandler, [Transform | undefined, ImageInput]>();

function pictureInputOf(handler: VisionHandler): ImageInput {
  const { imageProcessing, model, context } = handler;
  let known = inputs.get(handler);
  if (!known || known[0] !== imageProcessing)
    inputs.set(handler, (known = [imageProcessing, imageInputOf(model, context, imageProcessing)]));
  return known[1];
}

/** A picture is read before the batch is formed, and used in it. */
const pictures = new WeakMap<object, Promise<Image>>();

function pictureOf(handler: VisionHandler, row: RequestData, idx: number): Promise<Image> {
  const { context } = handler;
  const picture =
    pictures.get(row) ??
    readImage(inputOf(row, context), pictureInputOf(handler), context.costOf(idx));
  if (typeof row === 'object' && row) pictures.set(row, picture);
  return picture;
}

checkRowsOf(VisionHandler, async (handler, row, idx) =>
  (await pictureOf(handler, row, idx)).dims.join(),
);
