// MarianTokenizer's way from a text to ids. Its source language's model splits the text, and a piece
// gets the id that it has in the vocabulary of both languages, if it has one.

import type { Tokenizer as NativeTokenizer } from 'tokenizers';
import { MARIAN_SOURCE } from '../../formats/model-dir/companions.js';
import type { Files } from './model-files.js';
import { SentencePiece, type PieceModel } from './sentence-piece.js';
import { contentOf, type TokenizerSettings } from './tokenizer-settings.js';
import type { Splitter } from './tokenizer.js';

/** As in `>>fr<<`. It counts only at the start of a text, or right after an added token. */
const LANGUAGE_CODE = /^>>.*?<</s;

/** @param added The tokens that are matched in a text before it is split. */
export function marianSplitter(
  native: NativeTokenizer,
  added: readonly string[],
  { values }: TokenizerSettings,
  files: Files,
): Splitter {
  const source = files.json(MARIAN_SOURCE);
  if (source.version !== 1)
    throw new Error(`its ${MARIAN_SOURCE} is of another version. Export the model again.`);
  const model = new SentencePiece(source as unknown as PieceModel);
  const unknownId = native.tokenToId(contentOf(values.unk_token) ?? '');
  if (unknownId === null) throw new Error('the vocabulary lacks its unk_token');
  const choices = (values.split_special_tokens ? [] : added)
    .toSorted((a, b) => b.length - a.length)
    .map((token) => token.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'));
  const addedToken = new RegExp(`(${choices.join('|') || '(?!)'})`);

  const piecesOf = (part: string): string[] => {
    const [code] = LANGUAGE_CODE.exec(part) ?? [];
    return code ? [code, ...model.split(part.slice(code.length))] : model.split(part);
  };
  const noOffsets = (): never => {
    throw new Error('MarianTokenizer does not tell where in a text its tokens lie');
  };
  return {
    encode(text) {
      const ids = text
        .split(addedToken)
        .flatMap((part, at) => (at % 2 === 1 ? part : piecesOf(part)))
        .map((piece) => native.tokenToId(piece) ?? unknownId);
      return Promise.resolve({
        getLength: () => ids.length,
        getIds: () => ids,
        getOffsets: noOffsets,
        getWordIds: noOffsets,
      });
    },
  };
}
