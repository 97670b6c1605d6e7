// A bundle's `model.assets`, in the form that mead-baseline writes.

import type { OnnxOutline } from '../../formats/onnx-file/onnx-outline.js';

/** mead-baseline's names, for the tasks that it has. */
const SIGNATURES = new Map([
  ['text_classifier', 'predict_text'],
  ['token_classification', 'tag_text'],
  ['feature_extraction', 'embed_text'],
  ['text_generation', 'suggest_text'],
  ['text2text_generation', 'suggest_text'],
]);
const ANSWER_WITH_LABELS = [
  'text_classifier',
  'token_classification',
  'image_classifier',
  'object_detector',
];

export interface Described {
  outline: OnnxOutline;
  handler: string;
  sourceName: string;
  /** Then the clients call the bare graph. */
  isSplit: boolean;
}

export function assetsText({ outline, handler, sourceName, isSplit }: Described): string {
  const inputs = outline.inputs.map(({ name }) => name);
  const assets = {
    inputs,
    outputs: outline.outputs.map(({ name }) => name),
    signature_name: SIGNATURES.get(handler) ?? 'serving_default',
    lengths_key:
      inputs.find((name) => /(^|_)lengths?$/.test(name)) ??
      inputs.find((name) => name === 'attention_mask') ??
      null,
    metadata: {
      exported_model: sourceName,
      exported_time: exportTime(),
      return_labels: !isSplit && ANSWER_WITH_LABELS.includes(handler),
      preproc: isSplit || handler === 'base_handler' ? 'client' : 'server',
    },
  };
  return `${JSON.stringify(assets, null, 2)}\n`;
}

/** In UTC, as Python prints a `datetime`. */
function exportTime(): string {
  const { SOURCE_DATE_EPOCH: seconds } = process.env;
  const time = seconds ? new Date(Number(seconds) * 1000) : new Date();
  return time.toISOString().replace('T', ' ').replace('Z', '000');
}
