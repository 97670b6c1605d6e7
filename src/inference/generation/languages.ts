// Which languages a translation is between.

import { CHECKPOINT_CONFIG } from '../../formats/model-dir/companions.js';
import type { ModelFiles } from '../../formats/model-dir/unsupported.js';
import type { Settings } from './setting-rules.js';

/** These put the text's language among its tokens, and force the answer's as its first. */
const MULTILINGUAL_TOKENIZER = /^(MBart|MBart50|M2M100|Nllb|SeamlessM4T)Tokenizer(Fast)?$/;
const MULTILINGUAL_MODEL = /^(mbart|m2m_100|nllb-moe|seamless_m4t(_v2)?)$/;

/**
 * The first entry of `task_specific_params` that has these languages. Where no entry names any, the
 * model has one pair, and as in Python they have no effect.
 */
export function entryForLanguages(
  entries: readonly string[],
  { src_lang: source, tgt_lang: target }: Partial<Settings>,
): string | undefined {
  if ((source ?? target) === undefined || !entries.some(pairOf)) return entries[0];
  return entries.find((entry) => {
    const [from, to] = pairOf(entry) ?? [];
    return from !== undefined && from === (source ?? from) && to === (target ?? to);
  });
}

/** For where `entryForLanguages` finds none. */
export function complaintAboutLanguages(
  entries: readonly string[],
  { src_lang: source = 'any language', tgt_lang: target = 'any language' }: Partial<Settings>,
): string {
  const pairs = entries.flatMap((entry) => pairOf(entry)?.join(' to ') ?? []).join(', ');
  return `src_lang and tgt_lang ask for ${source} to ${target}, and the model translates ${pairs}`;
}

/** The languages in a name such as `translation_en_to_fr`. */
export function pairOf(name: string): string[] | undefined {
  return /^translation_([^_]+)_to_([^_]+)$/.exec(name)?.slice(1);
}

/** Why the model cannot be served for translation, if its tokenizer is told the languages. */
export function multilingualRefusal(model: ModelFiles): string | undefined {
  const config = model.json(CHECKPOINT_CONFIG);
  const named = model.json('tokenizer_config.json').tokenizer_class ?? config.tokenizer_class;
  const [name, pattern] =
    typeof named === 'string'
      ? [named, MULTILINGUAL_TOKENIZER]
      : [String(config.model_type), MULTILINGUAL_MODEL];
  return pattern.test(name)
    ? `translation does not support ${name}, since a multilingual tokenizer must mark each text with src_lang and tgt_lang. For the tokenizer's own source language, use text2text_generation, with the target language's token as forced_bos_token_id.`
    : undefined;
}
