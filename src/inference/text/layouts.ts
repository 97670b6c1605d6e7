// Where the special tokens go, around one text and around a pair.

import type { Tokenizer as NativeTokenizer } from 'tokenizers';
import { contentOf, type TokenizerSettings } from './tokenizer-settings.js';
import type { Layout } from './tokenizer.js';

type Layouts = [single: Layout, pair: Layout];

export async function layoutsOf(
  native: NativeTokenizer,
  settings: TokenizerSettings,
): Promise<Layouts> {
  const layouts =
    settings.overrides && settings.kind?.frame
      ? classLayouts(native, settings)
      : ([await observed(native), await observed(native, 'a')] satisfies Layouts);
  // A model that is given no token types takes them all to be 0.
  const { model_input_names: names } = settings.values;
  if (!Array.isArray(names) || names.includes('token_type_ids')) return layouts;
  return layouts.map((layout): Layout =>
    layout.map((entry) => ({ ...entry, typeId: 0 })),
  ) as Layouts;
}

/** Learns the places by watching the library fill them. */
async function observed(native: NativeTokenizer, pair?: string): Promise<Layout> {
  const encoding = await native.encode('a', pair);
  const [ids, typeIds, parts, special] = [
    encoding.getIds(),
    encoding.getTypeIds(),
    encoding.getSequenceIds(),
    encoding.getSpecialTokensMask(),
  ];
  return ids.flatMap((id, at): Layout => {
    const typeId = typeIds[at] ?? 0;
    if (special[at]) return [{ id, typeId }];
    const continues = at > 0 && !special[at - 1] && parts[at - 1] === parts[at];
    return continues ? [] : [{ part: parts[at] ?? 0, typeId }];
  });
}

function classLayouts(native: NativeTokenizer, { kind, values }: TokenizerSettings): Layouts {
  const token = (key: string, typeId = 0): Layout => {
    const content = contentOf(values[key] ?? (key === 'src_lang' && kind?.defaults.src_lang));
    const id = content === undefined ? null : native.tokenToId(content);
    if (id !== null) return [{ id, typeId }];
    throw new Error(
      `tokenizer_config.json puts its ${key} into every text, and the vocabulary has no ${content ?? 'such token'}`,
    );
  };

  if (kind?.frame === 'bos-eos') {
    const framed = (part: number): Layout => [
      ...(values.add_bos_token ? token('bos_token', part) : []),
      { part, typeId: part },
      ...(values.add_eos_token ? token('eos_token', part) : []),
    ];
    return [framed(0), [...framed(0), ...framed(1)]];
  }
  const [language, end] = [token('src_lang'), token('eos_token')];
  const framed = (...parts: number[]): Layout => {
    const texts = parts.map((part) => ({ part, typeId: 0 }));
    return kind?.frame === 'language-last' || values.legacy_behaviour
      ? [...texts, ...end, ...language]
      : [...language, ...texts, ...end];
  };
  return [framed(0), framed(0, 1)];
}
