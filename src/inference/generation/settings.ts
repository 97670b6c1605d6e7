// A generation's settings: the request's, then the model's YAML, then its JSON files, and then the
// defaults of the Transformers pipeline.

import { CHECKPOINT_CONFIG } from '../../formats/model-dir/companions.js';
import { modelFiles } from '../../formats/model-dir/unsupported.js';
import type { Context } from '../../sdk/handler/context.js';
import { PredictionException } from '../../sdk/handler/errors.js';
import { handlerSettings, readParameters } from '../../sdk/handler/handler-settings.js';
import { warnOfUnsupported } from '../onnx/warn-unsupported.js';
import { generationInspection } from './inspection.js';
import {
  BASIC_RULES,
  BEAM_SETTINGS,
  changesNothing,
  RULES,
  UNIMPLEMENTED,
  type GeneratorKind,
  type Settings,
} from './setting-rules.js';
import { GENERATION_CONFIG, statedSettings } from './stated-settings.js';

export interface ModelSettings {
  /** Those of a request that gives none. */
  usual: Settings;
  /** The part of them that `handler:` gives, which counts as if each request gave it. */
  configured: Partial<Settings>;
  /** Whether Python would search with beams, unless a request told it not to. */
  wantsBeams: boolean;
}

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
};
const CAUSAL_DEFAULTS = { do_sample: true, temperature: 0.7, clean_up_tokenization_spaces: true };
const TEXT2TEXT_BEAMS = 4;

/** Python fails on an id beyond the vocabulary in these, and passes over it in the others. */
const ID_SETTINGS = [
  'decoder_start_token_id',
  'forced_bos_token_id',
  'forced_eos_token_id',
  'bad_words_ids',
] as const;

/** Warns of each setting that is not honoured. */
export function modelSettings(context: Context, kind: GeneratorKind): ModelSettings {
  const model = modelFiles(context.modelDir, context.modelYamlConfig);
  const stated = statedSettings(model, kind);
  const config = model.json(CHECKPOINT_CONFIG);

  // A bad basic setting fails the load. Archives with a bad one of the others have always opened.
  handlerSettings(context, BASIC_RULES);
  for (const name of Object.keys({ ...RULES, ...UNIMPLEMENTED, ...BEAM_SETTINGS }))
    context.settingsRead.add(name);
  warnOfUnsupported(context, generationInspection(kind));

  const configured = usable(Object.entries(model.handler));
  const fromFiles = usable([...stated].map(([name, { value }]) => [name, value]));
  const defaults = { ...DEFAULTS, ...(kind === 'causal' && CAUSAL_DEFAULTS) };
  const usual = [fromFiles, configured].reduce<Settings>(overridden, defaults);
  if ({ ...fromFiles, ...configured }.eos_token_id === undefined && isId(config.eos_token_id)) {
    console.warn(
      `${GENERATION_CONFIG} has no eos_token_id, so as in Python no token ends a text, although ${CHECKPOINT_CONFIG} names ${config.eos_token_id}`,
    );
  }

  if (kind !== 'causal') {
    // Python falls back on the first, and would fail where only the second is left.
    const starts = [stated.get('bos_token_id')?.value, config.decoder_start_token_id];
    usual.decoder_start_token_id ??= starts.find(isId);
    if (usual.decoder_start_token_id === undefined) {
      throw new Error(
        `An encoder-decoder needs a decoder_start_token_id, in ${GENERATION_CONFIG} or ${CHECKPOINT_CONFIG}`,
      );
    }
  }
  const beams = kind === 'causal' ? stated.get('num_beams')?.value : TEXT2TEXT_BEAMS;
  return { usual, configured, wantsBeams: (model.handler.num_beams ?? beams ?? 1) !== 1 };
}

/** @throws PredictionException with 400 */
export function requestSettings(
  { usual, wantsBeams }: ModelSettings,
  parameters: Record<string, unknown>,
): { settings: Settings; given: Partial<Settings> } {
  const hasOneBeam = !wantsBeams || parameters.num_beams === 1;
  const active = Object.entries(parameters).filter(
    ([name, value]) =>
      !changesNothing(name, value) && !(hasOneBeam && Object.hasOwn(BEAM_SETTINGS, name)),
  );
  const given = readParameters(Object.fromEntries(active), RULES);
  return { settings: overridden(usual, given), given };
}

/** @throws PredictionException with 400 for an id that the model has no score for */
export function checkTokenIds(settings: Settings, isKnown: (id: number) => boolean): void {
  const lists = [
    ...ID_SETTINGS.map((name) => ({ name, ids: [settings[name] ?? []].flat(2) })),
    { name: 'sequence_bias', ids: settings.sequence_bias?.flatMap(([ids]) => ids) ?? [] },
  ];
  for (const { name, ids } of lists) {
    const id = ids.find((one) => !isKnown(one));
    if (id === undefined) continue;
    throw new PredictionException(
      `Invalid parameter: ${name} has the token id ${id}, which is not in the model's vocabulary`,
      400,
    );
  }
}

function overridden(base: Settings, level: Partial<Settings>): Settings {
  // The two limits are one setting.
  const setsLimit = level.max_new_tokens !== undefined || level.max_length !== undefined;
  return {
    ...base,
    ...(setsLimit && { max_new_tokens: undefined, max_length: undefined }),
    ...level,
  };
}

function usable(entries: [string, unknown][]): Partial<Settings> {
  return Object.fromEntries(
    entries.filter(
      ([name, value]) => Object.hasOwn(RULES, name) && RULES[name as keyof Settings].accepts(value),
    ),
  );
}

function isId(value: unknown): value is number {
  return RULES.decoder_start_token_id.accepts(value);
}
