const SPECIAL_TOKENS = ['[PAD]', '[UNK]', '[CLS]', '[SEP]', '[MASK]'];

/** The `tokenizer.json` that Transformers makes of a BERT `vocab.txt` and its `tokenizer_config.json`. */
export function wordPieceDefinition(vocabulary: string, config: Record<string, unknown>): object {
  const tokens = vocabulary.replace(/\r?\n$/, '').split(/\r?\n/);
  const vocab = Object.fromEntries(tokens.map((token, id) => [token, id]));
  const missing = ['[UNK]', '[CLS]', '[SEP]'].filter((token) => vocab[token] === undefined);
  if (missing.length > 0)
    throw new Error(`it is not a BERT vocabulary: it lacks ${missing.join(', ')}`);

  // An uncased vocabulary has capitals only in its special tokens.
  const lowercase = config.do_lower_case ?? !tokens.some((token) => /^[A-Z]/.test(token));
  const flags = {
    single_word: false,
    lstrip: false,
    rstrip: false,
    normalized: false,
    special: true,
  };
  return {
    version: '1.0',
    added_tokens: SPECIAL_TOKENS.filter((token) => token in vocab).map((content) => ({
      id: vocab[content],
      content,
      ...flags,
    })),
    normalizer: {
      type: 'BertNormalizer',
      clean_text: true,
      handle_chinese_chars: config.tokenize_chinese_chars ?? true,
      strip_accents: config.strip_accents ?? null,
      lowercase,
    },
    pre_tokenizer: { type: 'BertPreTokenizer' },
    post_processor: {
      type: 'BertProcessing',
      sep: ['[SEP]', vocab['[SEP]']],
      cls: ['[CLS]', vocab['[CLS]']],
    },
    decoder: { type: 'WordPiece', prefix: '##', cleanup: true },
    model: {
      type: 'WordPiece',
      unk_token: '[UNK]',
      continuing_subword_prefix: '##',
      max_input_chars_per_word: 100,
      vocab,
    },
  };
}
