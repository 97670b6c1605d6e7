import type { Definition } from './tokenizer-definition.js';
import { contentOf, type TokenizerSettings } from './tokenizer-settings.js';

const USUAL = { pad: '[PAD]', unk: '[UNK]', cls: '[CLS]', sep: '[SEP]', mask: '[MASK]' };

/** The `tokenizer.json` that Transformers makes of a BERT `vocab.txt` and its `tokenizer_config.json`. */
export function wordPieceDefinition(
  vocabulary: string,
  { kind, stated, values, overrides }: TokenizerSettings,
): Definition {
  const tokens = vocabulary.replace(/\r?\n$/, '').split(/\r?\n/);
  const ids = new Map(tokens.map((token, id) => [token, id]));
  const named = (role: keyof typeof USUAL): string =>
    [contentOf(values[`${role}_token`]) ?? ''].find((token) => token && ids.has(token)) ??
    USUAL[role];
  const [unk, cls, sep] = [named('unk'), named('cls'), named('sep')];
  const missing = [unk, cls, sep].filter((token) => !ids.has(token));
  if (missing.length > 0)
    throw new Error(`it is not a BERT vocabulary: it lacks ${missing.join(', ')}`);

  // An uncased vocabulary has capitals only in its special tokens.
  const lowercase =
    (overrides ? values : stated).do_lower_case ?? !tokens.some((token) => /^[A-Z]/.test(token));
  const special = (id: string, type_id: number): object => ({ SpecialToken: { id, type_id } });
  const text = (id: string, type_id: number): object => ({ Sequence: { id, type_id } });
  const single = [special(cls, kind?.wordPiece?.clsType ?? 0), text('A', 0), special(sep, 0)];
  const between = kind?.wordPiece?.doublesSep ? [special(sep, 0)] : [];
  const parts = {
    version: '1.0',
    added_tokens: [named('pad'), unk, cls, sep, named('mask')]
      .filter((token) => ids.has(token))
      .map((content) => ({ id: ids.get(content), content, special: true })),
    normalizer: {
      type: 'BertNormalizer',
      clean_text: true,
      handle_chinese_chars: values.tokenize_chinese_chars ?? true,
      strip_accents: values.strip_accents ?? null,
      lowercase,
    },
    pre_tokenizer: { type: 'BertPreTokenizer' },
    post_processor: {
      type: 'TemplateProcessing',
      single,
      pair: [...single, ...between, text('B', 1), special(sep, 1)],
      special_tokens: Object.fromEntries(
        [cls, sep].map((id) => [id, { id, ids: [ids.get(id)], tokens: [id] }]),
      ),
    },
    decoder: { type: 'WordPiece', prefix: '##', cleanup: true },
  };
  const model = {
    type: 'WordPiece',
    unk_token: unk,
    continuing_subword_prefix: '##',
    max_input_chars_per_word: 100,
    vocab: Object.fromEntries(ids),
  };
  return { parts, textWith: (own) => JSON.stringify({ ...own, model }) };
}
