import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { isFile } from '../../formats/model-dir/handler-name.js';
import { MODEL_MANIFEST } from '../../formats/model-dir/manifest.js';
import type { FrontendFlags } from './java-command.js';
import type { FrontendConfig } from './properties.js';
import type { Expected } from './readiness.js';

/** What the frontend will try to register. It only logs one that fails. */
export function expectedModels(flags: FrontendFlags, config: FrontendConfig): Expected[] {
  if (config.snapshot ?? config.get('model_snapshot')) return [];
  const specs = flags.models?.join() ?? config.get('load_models') ?? '';
  if (specs.toLowerCase() !== 'all')
    return specs.split(',').flatMap((spec) => {
      const [, name, url = spec] = /^([^=]*)=(.*)/.exec(spec) ?? [];
      return url ? [{ name, url }] : [];
    });

  const store = flags.modelStore ?? config.get('model_store') ?? '.';
  // It tries every folder too, but one such as logs or lost+found is not meant as a model.
  const isModel = (name: string): boolean =>
    /\.(mar|model|tar\.gz)$/.test(name) || isFile(join(store, name, MODEL_MANIFEST));
  return readdirSync(store)
    .filter((name) => !name.startsWith('.') && isModel(name))
    .map((url) => ({ url }));
}
