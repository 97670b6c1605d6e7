// Whether a built-in with settings could stand in for a handler of pictures. No built-in for text
// can: each reads JSON and refuses a blank text, which a handler of one's own does otherwise.

import type { Design } from '../design.js';
import type { AnswerMatch } from '../forms/answers.js';
import type { PictureForm } from '../forms/picture-input.js';
import type { Study } from '../watching/observe.js';

const TOP_LABELS =
  /^new Map\(topK\(scores, (\d+)\)\.map\(\(\{ index \}\) => \[(labelOf|String)\(index\), probabilities\[index\]\]\)\)$/;
const USUAL_STEPS =
  /^Resize\((\d+)\) CenterCrop\(\d+\) ToTensor\(\) Normalize\((\[.*\]), (\[.*\])\)$/;
const USUAL = {
  resize: 256,
  mean: [0.485, 0.456, 0.406],
  std: [0.229, 0.224, 0.225],
  topk: 5,
  threshold: 0.5,
};

/** @param base TorchServe's class whose answers the handler keeps, if any. */
export function builtInFor(
  { description }: Study,
  base: string | null,
  { transforms, turns }: Partial<PictureForm>,
  answers: AnswerMatch | undefined,
): Design['builtIn'] {
  const choose = (handler: string, all: Record<string, unknown>): Design['builtIn'] => {
    const isOwn = ([name, value]: [string, unknown]): boolean =>
      value !== undefined && JSON.stringify(value) !== JSON.stringify(Reflect.get(USUAL, name));
    const settings = Object.fromEntries(Object.entries(all).filter(isOwn));
    return { handler, settings: { ...settings, ...(!turns && { exifOrientation: false }) } };
  };
  if (base === 'ObjectDetector')
    return transforms?.join() === 'ToTensor()'
      ? choose('object_detector', { threshold: description.attributes.threshold })
      : undefined;

  const [steps, ...numbers] = USUAL_STEPS.exec(transforms?.join(' ') ?? '') ?? [];
  if (transforms && !steps) return undefined;
  const [resize, mean, std] = numbers.map((text) => JSON.parse(text) as unknown);
  if (base === 'ImageSegmenter') return choose('image_segmenter', { resize, mean, std });
  const [, topk] =
    (answers?.code?.startsWith('const') && TOP_LABELS.exec(answers.expression)) || [];
  return topk ? choose('image_classifier', { resize, mean, std, topk: Number(topk) }) : undefined;
}
