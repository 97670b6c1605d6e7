// From a picture to a detector's findings, and from those to TorchServe's answer.

import { invalidInput, type Tensor } from 'torchserve-node';
import { floatsOf, stack, type OnnxModel, type Tensors } from 'torchserve-node/onnx';
import type { Image, queryScorerOf } from 'torchserve-node/vision';

/** A model that scales pictures by itself leaves nothing of the short side of such a strip. */
const STRIP_RATIO = 100;

export interface Detection {
  label: number;
  score: number;
  /** In the pixels of the picture that was sent. */
  box: Float32Array;
}

/** Pictures differ in size, and each has its own number of detections, so each has its own run. */
export function detect(image: Image, model: OnnxModel): Promise<Tensors> {
  return model.run(feedsFor(image, model)).catch((error: unknown) => {
    const { width, height } = image.source;
    if (Math.max(width / height, height / width) < STRIP_RATIO) throw error;
    return invalidInput(`at ${width}x${height} the picture is too narrow for the model`);
  });
}

/** The best first. */
export function answerWith(
  detections: Detection[],
  labelOf: (index: number) => string,
): Map<string, unknown>[] {
  return detections
    .toSorted((a, b) => b.score - a.score)
    .map(
      ({ label, box, score }) =>
        new Map<string, unknown>([
          [labelOf(label), box],
          ['score', score],
        ]),
    );
}

function feedsFor(image: Image, { inputs: [pixels, mask] }: OnnxModel): Tensors {
  const feeds: Tensors = {
    [pixels?.name ?? '']: pixels?.dims.length === 3 ? image : stack([image]),
  };
  if (mask?.name !== 'pixel_mask') return feeds;
  // Nothing is padding. Some exports fix the mask's size.
  const dims = [1, ...[1, 2].map((axis) => Number(mask.dims[axis]) || (image.dims[axis] ?? 0))];
  const ones: Tensor = {
    type: 'int64',
    dims,
    data: new BigInt64Array(dims.reduce((a, b) => a * b)).fill(1n),
  };
  return { ...feeds, pixel_mask: ones };
}

/** Corners, in the pixels that the model was given. */
export function fromTorchvision(
  outputs: Tensors,
  { dims: [, height = 1, width = 1], source }: Pick<Image, 'dims' | 'source'>,
): Detection[] {
  const [boxes, labels] = [floatsOf(outputs, 'boxes'), floatsOf(outputs, 'labels')];
  return Array.from(floatsOf(outputs, 'scores'), (score, at) => ({
    label: labels[at] ?? 0,
    score,
    box: boxes
      .subarray(4 * at, 4 * at + 4)
      .map((value, side) => value * (side % 2 ? source.height / height : source.width / width)),
  }));
}

/** Centres and sizes, as shares of the picture. */
export function fromQueries(
  candidatesOf: ReturnType<typeof queryScorerOf>,
): typeof fromTorchvision {
  return (outputs, { source: { width, height } }) => {
    const [logits, boxes] = [floatsOf(outputs, 'logits'), floatsOf(outputs, 'pred_boxes')];
    return candidatesOf(logits, boxes.length / 4).map(({ query, label, score }) => {
      const [x = 0, y = 0, w = 0, h = 0] = boxes.subarray(4 * query, 4 * query + 4);
      const box = Float32Array.of(
        (x - w / 2) * width,
        (y - h / 2) * height,
        (x + w / 2) * width,
        (y + h / 2) * height,
      );
      return { label, score, box };
    });
  };
}
