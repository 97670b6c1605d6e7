import { basename } from 'node:path';
import { builtInNames, taskOfHandler } from '../../../handlers/catalogue.js';
import {
  findHandlerFile,
  HANDLER_EXTENSIONS,
  isPythonHandler,
  parseHandlerName,
} from '../../formats/model-dir/handler-name.js';
import { importHandler } from '../handler-code/import.js';
import { entryPointOf, type EntryPoint } from '../handler-code/entry-point.js';
import { namingIgnoredConfig } from './name-ignored-config.js';

/** A file outranks a built-in of the same name, even if it then fails to import. */
export async function resolveHandler(modelDir: string, name: string): Promise<EntryPoint> {
  const { file, exportName } = parseHandlerName(name);
  const path = findHandlerFile(modelDir, file);
  if (path) {
    const entryPoint = entryPointOf(await importHandler(path), exportName, basename(path));
    return namingIgnoredConfig(entryPoint, { path });
  }

  if (isPythonHandler(modelDir, file)) {
    throw new Error(
      `The handler "${file}" is written in Python, and this worker runs TypeScript and JavaScript. ` +
        `Port it, or install the Python worker with "pip install torchserve==0.12.0 torch pyyaml".`,
    );
  }
  const builtIn = taskOfHandler(file);
  if (builtIn) {
    const entryPoint = entryPointOf(await builtIn.load(), exportName, file);
    // A handler of tensors reads v2 itself.
    const needsV2Envelope = builtIn.reads.kind !== 'tensors';
    return { ...namingIgnoredConfig(entryPoint, { builtIn: file }), needsV2Envelope };
  }
  throw new Error(
    `Handler file not found: ${modelDir} has no "${file}" (${HANDLER_EXTENSIONS.join(', ')}), ` +
      `and the built-in handlers are ${builtInNames()}`,
  );
}
