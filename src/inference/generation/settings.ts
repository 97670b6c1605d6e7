// A model's generation settings at load, and a request's on top of them.

import { CHECKPOINT_CONFIG } from '../../formats/model-dir/companions.js';
import { modelFiles, type ModelFiles } from '../../formats/model-dir/unsupported.js';
import type { Context } from '../../sdk/handler/context.js';
import { PredictionException } from '../../sdk/handler/errors.js';
import { handlerSettings, readParameters } from '../../sdk/handler/handler-settings.js';
import { warnOfUnsupported } from '../onnx/warn-unsupported.js';
import { generationInspection } from './inspection.js';
import { complaintAboutLanguages, entryForLanguages, multilingualRefusal } from './languages.js';
import {
  BASIC_RULES,
  changesNothing,
  conflictsIn,
  IDLE_SETTINGS,
  RULES,
  rulesFor,
  UNIMPLEMENTED,
  type GeneratorKind,
  type Settings,
} from './setting-rules.js';
import { entriesFor, GENERATION_CONFIG, statedSettings } from './stated-settings.js';
import { overridden, usable, wantedSettings, withoutConflicts } from './usual-settings.js';

export interface ModelSettings {
  kind: GeneratorKind;
  /** Those of a request that gives none, for each entry of `task_specific_params` that it may choose. */
  usual: Map<string, Settings>;
  /** The part of them that `handler:` gives, which counts as if each request gave it. */
  configured: Partial<Settings>;
  /** The names of those that the model's files or its config give. */
  stated: ReadonlySet<string>;
}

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
  const refusal = kind === 'translation' && multilingualRefusal(model);
  if (refusal) throw new Error(refusal);

  // A bad basic setting fails the load. Archives with a bad one of the others have always opened.
  handlerSettings(context, BASIC_RULES);
  if (kind === 'translation')
    handlerSettings(context, { src_lang: RULES.src_lang, tgt_lang: RULES.tgt_lang });
  for (const name of [...Object.keys({ ...rulesFor(kind), ...UNIMPLEMENTED }), ...IDLE_SETTINGS])
    context.settingsRead.add(name);
  warnOfUnsupported(context, generationInspection(kind));

  const configured = usable(model.handler, kind);
  const entries = entriesFor(model, kind);
  if (entryForLanguages(entries, configured) === undefined)
    throw new Error(`Under "handler:", ${complaintAboutLanguages(entries, configured)}`);
  const usual = new Map(entries.map((entry) => [entry, usualSettings(model, kind, entry)]));
  const inFiles = statedSettings(model, kind, entryForLanguages(entries, configured) as string);
  return {
    kind,
    usual,
    configured,
    stated: new Set([...inFiles.keys(), ...Object.keys(configured)]),
  };
}

function usualSettings(model: ModelFiles, kind: GeneratorKind, entry: string): Settings {
  const stated = statedSettings(model, kind, entry);
  const config = model.json(CHECKPOINT_CONFIG);
  const usual = withoutConflicts(wantedSettings(stated, model.handler, kind));
  const ends = [stated.get('eos_token_id')?.value, model.handler.eos_token_id];
  if (!ends.some(RULES.eos_token_id.accepts) && isId(config.eos_token_id)) {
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
  return usual;
}

/** @throws PredictionException with 400 */
export function requestSettings(
  { kind, usual, configured }: ModelSettings,
  parameters: Record<string, unknown>,
): { settings: Settings; given: Partial<Settings> } {
  const active = Object.entries(parameters).filter(([name, value]) => !changesNothing(name, value));
  const given = readParameters(Object.fromEntries(active), rulesFor(kind));
  const [entries, languages] = [[...usual.keys()], { ...configured, ...given }];
  const entry =
    entryForLanguages(entries, languages) ?? refuse(complaintAboutLanguages(entries, languages));
  const settings = overridden(usual.get(entry) as Settings, given);

  // No token of a search is settled before its end, and a stream has room for one text.
  for (const name of settings.stream ? (['num_beams', 'num_return_sequences'] as const) : []) {
    if ((given[name] ?? 1) > 1) refuse(`${name} must be 1 in a stream, not ${given[name]}`);
    settings[name] = 1;
  }
  for (const { complaint } of conflictsIn(settings)) refuse(complaint);
  return { settings, given };
}

/** @throws PredictionException with 400 for an id that the model has no score for */
export function checkTokenIds(settings: Settings, isKnown: (id: number) => boolean): void {
  const lists = [
    ...ID_SETTINGS.map((name) => ({ name, ids: [settings[name] ?? []].flat(2) })),
    { name: 'sequence_bias', ids: settings.sequence_bias?.flatMap(([ids]) => ids) ?? [] },
  ];
  for (const { name, ids } of lists) {
    const id = ids.find((one) => !isKnown(one));
    if (id !== undefined)
      refuse(`${name} has the token id ${id}, which is not in the model's vocabulary`);
  }
}

function refuse(complaint: string): never {
  throw new PredictionException(`Invalid parameter: ${complaint}`, 400);
}

function isId(value: unknown): value is number {
  return RULES.decoder_start_token_id.accepts(value);
}
