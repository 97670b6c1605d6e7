// A bundle's `model.assets`, in the form that mead-baseline writes.

import { BASE_TASK, taskOfHandler } from '../../../handlers/catalogue.js';
import type { OnnxOutline } from '../../formats/onnx-file/onnx-outline.js';

export interface Described {
  outline: OnnxOutline;
  handler: string;
  sourceName: string;
  /** Then the clients call the bare graph. */
  isSplit: boolean;
}

export function assetsText({ outline, handler, sourceName, isSplit }: Described): string {
  const inputs = outline.inputs.map(({ name }) => name);
  const task = taskOfHandler(handler);
  const assets = {
    inputs,
    outputs: outline.outputs.map(({ name }) => name),
    signature_name: task?.signatureName ?? 'serving_default',
    lengths_key:
      inputs.find((name) => /(^|_)lengths?$/.test(name)) ??
      inputs.find((name) => name === 'attention_mask') ??
      null,
    metadata: {
      exported_model: sourceName,
      exported_time: exportTime(),
      return_labels: !isSplit && task?.answersWithLabels === true,
      preproc: isSplit || task === BASE_TASK ? 'client' : 'server',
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
