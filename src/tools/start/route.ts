import { readdirSync } from 'node:fs';
import { taskOfHandler } from '../../../handlers/catalogue.js';
import {
  findHandlerFile,
  HANDLER_EXTENSIONS,
  isPythonHandler,
} from '../../formats/model-dir/handler-name.js';
import { readManifest, readWorkflowHandler } from '../../formats/model-dir/manifest.js';
import { findOnnxFile, isOnnxFile } from '../../formats/model-dir/model-file.js';

/** Which worker serves the model, or the workflow's function node, unpacked in `dir`. */
export function workerFor(dir: string): 'node' | 'python' {
  const model = readManifest(dir)?.model;
  const handler = model?.handler ?? readWorkflowHandler(dir);
  if (handler === undefined) {
    // The handler was named at registration, which only the load message will show.
    const names = readdirSync(dir);
    const isOurs =
      findHandlerFile(dir, 'handler') ??
      (!names.some((name) => name.endsWith('.py')) &&
        names.some((name) => /\.(onnx|[cm]?js|m?ts)$/.test(name)));
    return isOurs ? 'node' : 'python';
  }

  const [file = ''] = handler.split(':');
  if (
    HANDLER_EXTENSIONS.some((extension) => file.endsWith(extension)) ||
    findHandlerFile(dir, file)
  )
    return 'node';
  if (!taskOfHandler(file) || isPythonHandler(dir, file)) return 'python';
  return isOnnxFile(model?.serializedFile ?? findOnnxFile(dir) ?? '') ? 'node' : 'python';
}
