import { dirname, join, posix } from 'node:path';
import type { Contents } from '../models/archive/contents.js';
import { isFile } from '../../formats/model-dir/handler-name.js';
import { readOnnxOutline } from '../../formats/onnx-file/onnx-outline.js';

/** Adds a model under a new name, with its external data where the model will look for it. */
export function addOnnxFiles(files: Contents, path: string, name: string): void {
  files.add(name, { path });
  for (const location of readOnnxOutline(path).externalData) {
    const data = join(dirname(path), location);
    if (!isFile(data))
      throw new Error(`${path} keeps its weights in ${location}, which is not beside it`);
    files.add(posix.join(posix.dirname(name), location), { path: data });
  }
}
