import { basename } from 'node:path';
import { isOnnxFile } from '../../formats/model-dir/model-file.js';
import { readOnnxOutline } from '../../formats/onnx-file/onnx-outline.js';

/** Whether a graph is the decoder of a pair. Optimum's is named so, and a packed one takes the source. */
export function needsEncoder(path: string): boolean {
  if (basename(path).startsWith('decoder')) return true;
  return (
    isOnnxFile(path) && readOnnxOutline(path).inputs.some(({ name }) => name === 'source_mask')
  );
}
