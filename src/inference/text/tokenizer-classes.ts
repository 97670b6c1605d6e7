// What each fast tokenizer class of Transformers 4.57 does to the tokenizer.json that it is given.

/** The flags of a token that is matched in the text before the vocabulary is tried. */
export interface TokenFlags {
  single_word?: boolean;
  lstrip?: boolean;
  rstrip?: boolean;
  normalized?: boolean;
  special?: boolean;
}

export interface TokenizerClass {
  /** Its values for the keys that `tokenizer_config.json` leaves out. */
  defaults: Record<string, unknown>;
  /** The flags that it gives a mask token which is named by its text alone. */
  mask?: TokenFlags;
  /** Which keys it writes into a BERT normalizer. Every other class ignores them. */
  normalizes?: readonly ('do_lower_case' | 'strip_accents' | 'tokenize_chinese_chars')[];
  /** Whether it writes `add_prefix_space` and `trim_offsets` into the post-processor. */
  trimsOffsets?: boolean;
  /** Whether `add_prefix_space` reaches the parts of a composite pre-tokenizer. */
  prefixesDeeply?: boolean;
  /** With `add_prefix_space` or `from_slow`, it builds its steps anew from the SentencePiece model. */
  rebuilds?: 'llama' | 't5';
  /** How it replaces the file's placing of special tokens. */
  frame?: 'bos-eos' | 'language-first' | 'language-last';
  /** How it differs from BERT when it is built from a vocab.txt. */
  wordPiece?: { clsType?: number; doublesSep?: boolean };
  /** It has no fast class, and is implemented only for the files that `export` writes of it. */
  isMarian?: boolean;
}

const NO_TYPES = { model_input_names: ['input_ids', 'attention_mask'] };
const BRACKETS = {
  unk_token: '[UNK]',
  sep_token: '[SEP]',
  pad_token: '[PAD]',
  cls_token: '[CLS]',
  mask_token: '[MASK]',
};
const SENTENCE = { bos_token: '<s>', eos_token: '</s>', unk_token: '<unk>' };
const ANGLES = {
  ...SENTENCE,
  sep_token: '</s>',
  pad_token: '<pad>',
  cls_token: '<s>',
  mask_token: '<mask>',
};
const END = '<|endoftext|>';
const END_OF_TEXT = { ...NO_TYPES, bos_token: END, eos_token: END, unk_token: END };
const LEFT_WITH_BOS = { ...NO_TYPES, padding_side: 'left', add_bos_token: true };
const CLS_AND_SEP = { ...BRACKETS, bos_token: '[CLS]', eos_token: '[SEP]' };
const ANGLED_PAD = { unk_token: '<unk>', pad_token: '<pad>' };
const XLNET_TOKENS = { ...ANGLES, sep_token: '<sep>', cls_token: '<cls>' };
const CASING = ['do_lower_case', 'strip_accents'] as const;
const mask = { lstrip: true };

const BERT: TokenizerClass = {
  defaults: { ...BRACKETS, do_lower_case: true, tokenize_chinese_chars: true },
  normalizes: [...CASING, 'tokenize_chinese_chars'],
};
const XLM_ROBERTA: TokenizerClass = { defaults: { ...NO_TYPES, ...ANGLES }, mask };
const ROBERTA: TokenizerClass = { ...XLM_ROBERTA, trimsOffsets: true };
const BART: TokenizerClass = { ...ROBERTA, mask: { lstrip: true, normalized: true } };
const LLAMA: TokenizerClass = { defaults: { ...LEFT_WITH_BOS, ...SENTENCE }, frame: 'bos-eos' };
const T5_TOKENS = { ...NO_TYPES, ...ANGLED_PAD, eos_token: '</s>' };

function like(
  base: TokenizerClass,
  defaults: object,
  more: Partial<TokenizerClass> = {},
): TokenizerClass {
  return { ...base, ...more, defaults: { ...base.defaults, ...defaults } };
}

/** The class names, without `Tokenizer` or `TokenizerFast`; the model types that imply them; and what they do. */
const FAMILIES: [names: string, modelTypes: string, TokenizerClass][] = [
  ['PreTrained', '', { defaults: {} }],
  [
    'Bert ConvBert Electra Lxmert MobileBert SqueezeBert LayoutLM DPRContextEncoder DPRQuestionEncoder',
    'bert convbert electra ernie megatron-bert mobilebert squeezebert nezha qdqbert layoutlm dpr',
    BERT,
  ],
  ['DistilBert RetriBert', 'distilbert retribert', like(BERT, NO_TYPES)],
  ['Funnel', 'funnel', like(BERT, XLNET_TOKENS, { wordPiece: { clsType: 2 } })],
  [
    'MPNet',
    'mpnet',
    like(
      XLM_ROBERTA,
      { unk_token: '[UNK]', do_lower_case: true },
      { normalizes: CASING, wordPiece: { doublesSep: true } },
    ),
  ],
  [
    'Roberta Longformer Blenderbot',
    'roberta roberta-prelayernorm data2vec-text ibert mega mra longformer blenderbot',
    ROBERTA,
  ],
  ['Bart LED', 'bart led', BART],
  ['Mvp', 'mvp', ROBERTA],
  ['XLMRoberta Barthez', 'xlm-roberta xlm-roberta-xl xmod barthez', XLM_ROBERTA],
  [
    'Camembert',
    'camembert',
    like(XLM_ROBERTA, { additional_special_tokens: ['<s>NOTUSED', '</s>NOTUSED', '<unk>NOTUSED'] }),
  ],
  [
    'Albert RemBert',
    'albert rembert nystromformer yoso',
    { defaults: { ...CLS_AND_SEP, ...ANGLED_PAD }, mask },
  ],
  ['FNet', 'fnet', { defaults: { ...BRACKETS, ...ANGLED_PAD }, mask }],
  ['BigBird', 'big_bird', like(XLM_ROBERTA, { ...BRACKETS, ...ANGLED_PAD })],
  ['Deberta DebertaV2', 'deberta deberta-v2', { defaults: CLS_AND_SEP }],
  ['Herbert', 'herbert', { defaults: { ...ANGLES, bos_token: null, eos_token: null } }],
  [
    'XLNet',
    'xlnet',
    {
      defaults: {
        ...XLNET_TOKENS,
        padding_side: 'left',
        additional_special_tokens: ['<eop>', '<eod>'],
      },
      mask,
    },
  ],
  [
    'GPT2 CodeGen Whisper',
    'gpt2 gpt_bigcode gpt_neo gptj opt starcoder2 dbrx exaone4 olmo3 codegen phi whisper',
    { defaults: END_OF_TEXT },
  ],
  [
    'Qwen2',
    'qwen2 qwen2_moe qwen3 qwen3_moe qwen3_next',
    { defaults: { ...END_OF_TEXT, bos_token: null, pad_token: END } },
  ],
  ['CLIP', 'clip', { defaults: { ...END_OF_TEXT, bos_token: '<|startoftext|>', pad_token: END } }],
  ['OpenAIGPT', 'openai-gpt', { defaults: { ...NO_TYPES, unk_token: '<unk>' } }],
  [
    'GPTNeoX',
    'gpt_neox falcon_mamba mamba mamba2 mpt olmo olmo2 olmoe rwkv stablelm',
    { defaults: END_OF_TEXT, frame: 'bos-eos' },
  ],
  [
    'Bloom',
    'bloom',
    { defaults: { ...NO_TYPES, ...SENTENCE, ...ANGLED_PAD }, prefixesDeeply: true },
  ],
  [
    'Llama',
    'llama llama4_text arcee deepseek_v2 deepseek_v3 jamba ministral mistral mixtral persimmon phi3 phimoe',
    like(LLAMA, { add_prefix_space: null }, { rebuilds: 'llama' }),
  ],
  ['CodeLlama', 'code_llama', like(LLAMA, { fill_token: '<FILL_ME>' })],
  [
    'Gemma',
    'gemma gemma2 gemma3 gemma3_text gemma3n_text recurrent_gemma t5gemma',
    like(LLAMA, { bos_token: '<bos>', eos_token: '<eos>', pad_token: '<pad>' }),
  ],
  [
    'Cohere',
    'cohere cohere2',
    like(
      LLAMA,
      { bos_token: '<BOS_TOKEN>', eos_token: '<|END_OF_TURN_TOKEN|>', unk_token: '<UNK>' },
      { prefixesDeeply: true },
    ),
  ],
  [
    'T5 MT5',
    't5 mt5 umt5 longt5 switch_transformers',
    { defaults: { ...T5_TOKENS, add_prefix_space: null }, rebuilds: 't5' },
  ],
  [
    'Pegasus',
    'pegasus pegasus_x bigbird_pegasus',
    { defaults: { ...T5_TOKENS, mask_token: '<mask_2>' } },
  ],
  ['Marian', 'marian', { defaults: { ...T5_TOKENS, model_max_length: 512 }, isMarian: true }],
  ['Reformer', 'reformer', { defaults: { ...T5_TOKENS, pad_token: null } }],
  ['XGLM', 'xglm', like(XLM_ROBERTA, { mask_token: null })],
  ['MBart', 'mbart', like(XLM_ROBERTA, { src_lang: 'en_XX' }, { frame: 'language-last' })],
  ['MBart50', 'mbart50', like(XLM_ROBERTA, { src_lang: 'en_XX' }, { frame: 'language-first' })],
  [
    'Nllb',
    'nllb nllb-moe',
    like(XLM_ROBERTA, { src_lang: 'eng_Latn' }, { mask: BART.mask, frame: 'language-first' }),
  ],
];

/** Their tokenizers do their work in Python, so no tokenizer.json tells the whole of it. */
const PYTHON_MODEL_TYPES =
  'bartpho bert-generation bert-japanese bertweet biogpt blenderbot-small byt5 canine cpm ctrl esm flaubert fsmt gpt-sw3 gpt_neox_japanese layoutlmv2 layoutlmv3 lilt luke m2m_100 markuplm perceiver phobert plbart prophetnet roc_bert roformer seamless_m4t seamless_m4t_v2 splinter tapas xlm';

const lists = (words: string, word: string): boolean => words.split(' ').includes(word);

/** Undefined for a class that is not implemented. */
export function classNamed(name: string): TokenizerClass | undefined {
  return FAMILIES.find(([names]) => lists(names, name.replace(/Tokenizer(Fast)?$/, '')))?.[2];
}

/** The class of a checkpoint that names none. Undefined if that class is not implemented. */
export function classOfModelType(type: string): TokenizerClass | undefined {
  if (lists(PYTHON_MODEL_TYPES, type)) return undefined;
  return FAMILIES.find(([, types]) => lists(types, type))?.[2] ?? { defaults: {} };
}
