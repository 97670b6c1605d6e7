// What a person wrote to configure a model, and nothing reads: a file that the manifest does not
// name, or a key that is misspelt or misplaced. TorchServe passes over both in silence.

import { posix } from 'node:path';
import { isRecord } from '../values/record.js';
import { CONFIG_FILES } from './companions.js';
import { FRONTEND_KEYS, OWN_SECTIONS, TOP_LEVEL_KEYS } from './config-keys.js';
import { MODEL_MANIFEST } from './manifest.js';
import type { ModelConfig } from './model-config.js';
import { SETTING_NAMES } from './settings.js';

export interface ConfigReader {
  /** A custom handler's code. Absent for a built-in, which reads nothing at the top level. */
  code?: () => string;
  /** The names that it asked for under `handler:`, if it has been loaded. */
  settings?: ReadonlySet<string>;
}

/** One sentence for each file with a config's usual name, other than the `named` one. */
export function ignoredConfigFiles(
  named: string | undefined,
  has: (name: string) => boolean,
): string[] {
  return CONFIG_FILES.filter((name) => name !== posix.normalize(named ?? '') && has(name)).map(
    (name) =>
      named
        ? `${name} is ignored, because the model's config is ${named}`
        : `${name} is ignored, by the frontend and by this worker, because the manifest does not name it. ${howToName(name)}`,
  );
}

export function howToName(configFile: string): string {
  return `Add "configFile": "${configFile}" to "model" in ${MODEL_MANIFEST}, or serve what "torchserve-node pack" writes.`;
}

/** One sentence for each key that seems to be a mistake. `file` is what to call the config. */
export async function ignoredKeys(
  config: ModelConfig,
  file: string,
  { code, settings }: ConfigReader,
): Promise<string[]> {
  const unknown = Object.keys(config).filter((key) => !TOP_LEVEL_KEYS.includes(key));
  const isUnread = (key: string): boolean => !settings?.has(key);
  const tooDeep = Object.keys(config.handler ?? {}).filter(
    (key) => isUnread(key) && (FRONTEND_KEYS.includes(key) || SETTING_NAMES.includes(key)),
  );
  if (unknown.length + tooDeep.length === 0) return [];

  const { likelyPlace, suggestion, USUAL_HANDLER_SETTINGS } = await import('./likely-key.js');
  const source = code?.() ?? '';
  const words = new Set(source.match(/[\w$]+/g));
  const readsTopLevel = /modelYamlConfig\b(?![?!]?\.handler\b)/.test(source);
  const guesses = [...(settings ?? []), ...(settings && !code ? [] : USUAL_HANDLER_SETTINGS)];

  const atTop = unknown.flatMap((key) => {
    if (readsTopLevel && words.has(key) && isUnread(key)) return [];
    const place = likelyPlace(key, guesses);
    // A custom handler may have sections of its own, under any name but a slip for one of ours.
    const isSlip = place && (!isRecord(config[key]) || OWN_SECTIONS.includes(place.key));
    if (code && !isSlip) return [];
    const advice = place
      ? suggestion(place)
      : `If it is a setting of the handler, indent it under "handler:".`;
    return `${key} in ${file} is ignored: TorchServe has no such key. ${advice}`;
  });
  // A built-in that has been loaded names all the settings that it did not read.
  const inHandler = (settings && !code ? [] : tooDeep)
    .filter((key) => !words.has(key))
    .map((key) => {
      const section = SETTING_NAMES.includes(key) ? 'node' : undefined;
      return `handler.${key} in ${file} is ignored. ${suggestion({ section, key }, 'handler')}`;
    });
  return [...atTop, ...inHandler];
}
