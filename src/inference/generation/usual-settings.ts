// The settings of a request that gives none: the model's YAML, then its JSON files, and then the
// defaults of the Transformers pipeline.

import type { ModelFiles } from '../../formats/model-dir/unsupported.js';
import { conflictsIn, rulesFor, type GeneratorKind, type Settings } from './setting-rules.js';
import type { Stated } from './stated-settings.js';

const DEFAULTS: Settings = {
  do_sample: false,
  temperature: 1,
  top_k: 50,
  top_p: 1,
  repetition_penalty: 1,
  max_new_tokens: 256,
  eos_token_id: [],
  stop_strings: [],
  clean_up_tokenization_spaces: false,
  return_tensors: false,
  stream: false,
  num_beams: 1,
  num_beam_groups: 1,
  num_return_sequences: 1,
  length_penalty: 1,
  early_stopping: false,
};
const CAUSAL_DEFAULTS = { do_sample: true, temperature: 0.7, clean_up_tokenization_spaces: true };

/** They may conflict. */
export function wantedSettings(
  stated: Stated,
  handler: ModelFiles['handler'],
  kind: GeneratorKind,
): Settings {
  const fromFiles = Object.fromEntries([...stated].map(([name, { value }]) => [name, value]));
  const defaults = { ...DEFAULTS, ...(kind === 'causal' && CAUSAL_DEFAULTS) };
  return [usable(fromFiles, kind), usable(handler, kind)].reduce<Settings>(overridden, defaults);
}

export function withoutConflicts(settings: Settings): Settings {
  return { ...settings, ...Object.fromEntries(conflictsIn(settings).map(({ name }) => [name, 1])) };
}

export function overridden(base: Settings, level: Partial<Settings>): Settings {
  // The two limits are one setting.
  const setsLimit = level.max_new_tokens !== undefined || level.max_length !== undefined;
  return {
    ...base,
    ...(setsLimit && { max_new_tokens: undefined, max_length: undefined }),
    ...level,
  };
}

/** Those that the pipeline has, and whose values are allowed. */
export function usable(values: Record<string, unknown>, kind: GeneratorKind): Partial<Settings> {
  const rules = rulesFor(kind);
  return Object.fromEntries(
    Object.entries(values).filter(
      ([name, value]) => Object.hasOwn(rules, name) && rules[name as keyof Settings].accepts(value),
    ),
  );
}
