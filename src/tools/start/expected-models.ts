import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { isFile } from '../../formats/model-dir/handler-name.js';
import { MODEL_MANIFEST } from '../../formats/model-dir/manifest.js';
import type { FrontendFlags } from './java-command.js';
import type { FrontendConfig } from './properties.js';
import type { Expected } from './readiness.js';

type Settings = Pick<FrontendConfig, 'get'>;

const specsOf = (flags: FrontendFlags, config: Settings): string =>
  flags.models?.join() ?? config.get('load_models') ?? '';
const storeOf = (flags: FrontendFlags, config: Settings): string =>
  flags.modelStore ?? config.get('model_store') ?? '.';
const isModel = (store: string, name: string): boolean =>
  /\.(mar|model|tar\.gz)$/.test(name) || isFile(join(store, name, MODEL_MANIFEST));

/** What the frontend will try to register. It only logs one that fails. */
export function expectedModels(flags: FrontendFlags, config: Settings): Expected[] {
  const snapshot = config.get('model_snapshot');
  if (snapshot) return inSnapshot(snapshot);
  const [specs, store] = [specsOf(flags, config), storeOf(flags, config)];
  if (specs.toLowerCase() === 'standalone') return [];
  if (specs.toLowerCase() === 'all')
    return readdirSync(store)
      .filter((name) => !name.startsWith('.') && isModel(store, name))
      .map((url) => ({ url }));
  const strays = strayFolders(flags, config);
  return specs.split(',').flatMap((spec) => {
    const [, name, url = spec] = /^([^=]*)=(.*)/.exec(spec) ?? [];
    return url && !strays.includes(url) ? [{ name, url }] : [];
  });
}

/** For `all`, the frontend registers every folder of the store, though these two are never models. */
export function strayFolders(flags: FrontendFlags, config: Settings): string[] {
  return ['lost+found', 'logs'].filter((name) => !isModel(storeOf(flags, config), name));
}

function inSnapshot(text: string): Expected[] {
  try {
    const { models } = JSON.parse(text) as { models: object };
    return Object.keys(models).map((name) => ({ name }));
  } catch {
    // The frontend's parser takes more than JSON, and says what it cannot read.
    return [];
  }
}
