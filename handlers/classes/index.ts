// torchserve-node/handlers: what a handler starts from if it changes one step of an existing one.

export { defineStages, explainPicture, type StageRequest, type Stages } from './define-stages.js';
export { mapClassToLabel } from './class-labels.js';
export { timed } from './timed.js';
export { TextClassifier, TextHandler } from './text.js';
export { ImageClassifier, ImageSegmenter, ObjectDetector, VisionHandler } from './vision.js';
export { wrapBuiltIn, type Wrapping } from './wrap-built-in.js';
