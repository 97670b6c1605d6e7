import { join } from 'node:path';
import { isFile } from '../../formats/model-dir/handler-name.js';
import type { ModelFiles } from '../../formats/model-dir/unsupported.js';
import { readJsonObject } from '../../formats/values/json-file.js';

/** The loaders and the inspections read a model's settings through this, so they see the same. */
export type Files = Pick<ModelFiles, 'pathOf' | 'json'>;

export function filesIn(dir: string): Files {
  return {
    pathOf: (name) => [join(dir, name)].find(isFile),
    json: (name) => readJsonObject(join(dir, name)),
  };
}
