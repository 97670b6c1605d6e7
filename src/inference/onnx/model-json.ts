import { join } from 'node:path';
import { readJsonObject } from '../../formats/values/json-file.js';
import type { Context } from '../../sdk/handler/context.js';

/** A JSON config of the model directory, such as `config.json`. It is empty if there is no such file. */
export function readModelJson({ modelDir }: Context, file: string): Record<string, unknown> {
  return readJsonObject(join(modelDir, file));
}
