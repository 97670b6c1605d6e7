import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { isFile } from '../../formats/model-dir/handler-name.js';
import { ignoredConfigFiles, ignoredKeys } from '../../formats/model-dir/ignored-config.js';
import type { Context } from '../../sdk/handler/context.js';
import type { EntryPoint } from '../handler-code/entry-point.js';

type Handler = { builtIn: string; path?: undefined } | { path: string; builtIn?: undefined };

/** Makes a load warn of config that has no effect. Only the load shows what a handler reads. */
export function namingIgnoredConfig(
  entryPoint: EntryPoint,
  { builtIn, path }: Handler,
): EntryPoint {
  return {
    // A handler may replace its own method, at load or later.
    handle: (data, context) => entryPoint.handle(data, context),
    mayOverlap: entryPoint.mayOverlap === true,
    async initialize(context) {
      const { modelDir, manifest, modelYamlConfig, settingsRead } = context;
      const file = manifest?.model.configFile;
      const code = path === undefined ? undefined : () => readFileSync(path, 'utf8');
      // The handler may change its config.
      const config = { ...modelYamlConfig, handler: { ...modelYamlConfig.handler } };
      warn(ignoredConfigFiles(file, (name) => isFile(join(modelDir, name))));
      try {
        await entryPoint.initialize(context);
      } catch (error) {
        // A misplaced key may be the reason.
        warn(await ignoredKeys(config, file ?? '', { code }));
        throw error;
      }
      warn(await ignoredKeys(config, file ?? '', { code, settings: settingsRead }));
      if (builtIn) warn(await unusedSettings(context, builtIn));
    },
  };
}

function warn(warnings: string[]): void {
  for (const warning of warnings) console.warn(warning);
}

/** A built-in reads all its settings at load, so any that is left over is a mistake. */
async function unusedSettings(context: Context, builtIn: string): Promise<string[]> {
  const { settingsRead, modelYamlConfig } = context;
  const unused = Object.keys(modelYamlConfig.handler ?? {}).filter((key) => !settingsRead.has(key));
  if (unused.length === 0) return [];
  const { likelyPlace, suggestion } = await import('../../formats/model-dir/likely-key.js');
  return unused.map((key) => {
    const place = likelyPlace(key, settingsRead);
    const advice = place ? `. ${suggestion(place, 'handler')}` : '';
    return `handler.${key} is not supported by ${builtIn}, and has no effect; its settings are ${[...settingsRead].join(', ')}${advice}`;
  });
}
