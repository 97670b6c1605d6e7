// Opens a model's tokenizer in the native library, with its settings applied.

import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import type * as Library from 'tokenizers';
import { decodeText } from '../../formats/values/text.js';
import { messageOf } from '../../sdk/handler/errors.js';
import { addedTokensOf, type AddedToken } from './added-tokens.js';
import { marianSplitter } from './marian-splitter.js';
import type { Files } from './model-files.js';
import { parseDefinition, withSettings } from './tokenizer-definition.js';
import type { TokenizerSettings } from './tokenizer-settings.js';
import type { Splitter } from './tokenizer.js';
import { wordPieceDefinition } from './word-piece.js';

export interface OpenedTokenizer {
  native: Library.Tokenizer;
  /** It is `native`, except for Marian, and where special tokens in a text count as ordinary text. */
  splitter: Splitter;
  /** tokenizer.json as it was, without its vocabulary. */
  parts: Record<string, unknown>;
  marksSubwords: boolean;
  /** The tokens that decoding skips. */
  special: Set<string>;
}

const library = (): typeof Library =>
  createRequire(import.meta.url)('tokenizers') as typeof Library;

/** @param path A tokenizer.json, or a BERT vocab.txt. */
export function openTokenizer(
  path: string,
  settings: TokenizerSettings,
  files: Files,
): OpenedTokenizer {
  const { Tokenizer } = library();
  const { vocab_size: size } = files.json('config.json');
  try {
    const content = decodeText(readFileSync(path));
    if (content === undefined) throw new Error('it is not UTF-8 text');
    const definition = path.endsWith('.json')
      ? parseDefinition(content)
      : wordPieceDefinition(content, settings);
    const { parts } = definition;
    const text = definition.textWith({
      ...withSettings(parts, settings),
      added_tokens: [],
      truncation: null,
      padding: null,
    });

    const native = Tokenizer.fromString(text);
    const tokens = thatFit(addedTokensOf(parts.added_tokens, settings, files), native, size);
    let splitter: Splitter = native;
    if (settings.kind?.isMarian) {
      const added = tokens.map((token) => token.content);
      splitter = marianSplitter(native, added, settings, files);
    } else if (settings.values.split_special_tokens) {
      const plain = Tokenizer.fromString(text);
      addTokens(plain, withoutSpecial(tokens, plain));
      splitter = plain;
    }
    addTokens(native, tokens);
    return {
      native,
      splitter,
      parts,
      special: new Set(tokens.filter(({ special }) => special).map(({ content }) => content)),
      marksSubwords: /"continuing_subword_prefix": ?"[^"]/.test(text),
    };
  } catch (cause) {
    throw new Error(`Cannot read ${path}: ${messageOf(cause)}`, { cause });
  }
}

/**
 * Transformers gives a new id to a token that only the settings name, even if the model has no
 * embedding for it. A text with that token would fail its whole batch, so it stays ordinary text.
 */
function thatFit(tokens: AddedToken[], bare: Library.Tokenizer, size: unknown): AddedToken[] {
  if (typeof size !== 'number') return tokens;
  let next = bare.getVocabSize(false);
  return tokens.filter(
    ({ content, isOwn }) => bare.tokenToId(content) !== null || next++ < size || isOwn,
  );
}

/** A special token that has an id of its own leaves a stand-in, so that later tokens keep theirs. */
function withoutSpecial(tokens: AddedToken[], bare: Library.Tokenizer): AddedToken[] {
  return tokens.flatMap((token) => {
    if (!token.special) return [token];
    return bare.tokenToId(token.content) === null ? [{ content: crypto.randomUUID() }] : [];
  });
}

function addTokens(native: Library.Tokenizer, tokens: AddedToken[]): void {
  const { AddedToken } = library();
  native.addAddedTokens(
    tokens.map(
      (token) =>
        new AddedToken(token.content, Boolean(token.special), {
          singleWord: Boolean(token.single_word),
          leftStrip: Boolean(token.lstrip),
          rightStrip: Boolean(token.rstrip),
          normalized: Boolean(token.normalized),
        }),
    ),
  );
}
