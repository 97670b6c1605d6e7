// What a vision model's files ask for that is not implemented.

import { CHECKPOINT_CONFIG } from '../../formats/model-dir/companions.js';
import type { Inspection, ModelFiles } from '../../formats/model-dir/unsupported.js';
import { classOfModelType, type ProcessorClass } from './processors/classes.js';
import { readProcessor } from './processors/read-processor.js';

export const inspectProcessor: Inspection = (model) =>
  readProcessor((name) => model.json(name))?.unsupported ?? [];

export const inspectDetector: Inspection = (model) => {
  const { model_type: type } = model.json(CHECKPOINT_CONFIG);
  const isKnown = model.handler.function_to_apply ?? detectionRuleOf((name) => model.json(name));
  if (typeof type !== 'string' || isKnown) return [];
  const instead =
    "its scores are read as DETR's; handler.function_to_apply says whether they take a softmax or a sigmoid";
  return [{ name: type, file: CHECKPOINT_CONFIG, instead }];
};

/** The pipeline leaves the decoding to the image processor, whatever the model is. */
export function detectionRuleOf(json: ModelFiles['json']): ProcessorClass['detections'] {
  const processor = readProcessor(json);
  return (processor?.kind ?? classOfModelType(json(CHECKPOINT_CONFIG).model_type))?.detections;
}
