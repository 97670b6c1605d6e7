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

/** A file outranks a built-in of the same name, even if it then fails to import. */
export async function resolveHandler(modelDir: string, name: string): Promise<EntryPoint> {
  const { file, exportName } = parseHandlerName(name);
  const path = findHandlerFile(modelDir, file);
  if (path) return entryPointOf(await importHandler(path), exportName, basename(path));

  if (isPythonHandler(modelDir, file)) {
    throw new Error(
      `The handler "${file}" is written in Python, and this worker runs TypeScript and JavaScript. ` +
        `Port it, or install the Python worker with "pip install torchserve==0.12.0 torch pyyaml".`,
    );
  }
  const builtIn = taskOfHandler(file);
  if (builtIn)
    return namingUnusedSettings(entryPointOf(await builtIn.load(), exportName, file), file);
  throw new Error(
    `Handler file not found: ${modelDir} has no "${file}" (${HANDLER_EXTENSIONS.join(', ')}), ` +
      `and the built-in handlers are ${builtInNames()}`,
  );
}

/** A built-in reads all its settings at load, so any that is left over is a mistake. */
function namingUnusedSettings(entryPoint: EntryPoint, name: string): EntryPoint {
  return {
    ...entryPoint,
    async initialize(context) {
      await entryPoint.initialize(context);
      const { settingsRead, modelYamlConfig } = context;
      for (const key of Object.keys(modelYamlConfig.handler ?? {}).filter(
        (other) => !settingsRead.has(other),
      )) {
        console.warn(
          `handler.${key} is not supported by ${name}, and has no effect; its settings are ${[...settingsRead].join(', ')}`,
        );
      }
    },
  };
}
