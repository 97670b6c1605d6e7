import type { Tokenizer as NativeTokenizer } from 'tokenizers';

/** Far more than a token takes in any ordinary text. */
const CHARACTERS_PER_TOKEN = 16;
/** What Transformers takes the space from when it cleans up decoded text, in its order. */
const CLEAN_UPS = [' .', ' ?', ' !', ' ,', " ' ", " n't", " 'm", " 's", " 've", " 're"];

/** A text's own tokens, without the special ones that the model wants around them. */
export interface Tokens {
  ids: number[];
  /** Where each lies in the text. As in Python, these count code points, not UTF-16 units. */
  offsets(): [start: number, end: number][];
  wordIds(): (number | null | undefined)[];
}

/** One input of a model. */
export interface Encoding {
  ids: number[];
  typeIds: number[];
  /** For each text in it, the position of its first token, and how many of its tokens there are. */
  parts: { start: number; length: number }[];
  /** Whether text was cut off to make it fit. */
  truncated: boolean;
}

/** A special token, or the place of a text. */
export type Layout = readonly ({ typeId: number } & ({ id: number } | { part: number }))[];

export interface TokenizerFacts {
  /** In tokens, the special ones included. */
  maxLength: number;
  padId: number;
  /** Undefined where the tokenizer has no such token. */
  maskId: number | undefined;
  unknownId: number | undefined;
  /** Whether a token that continues a word is marked as such, as in WordPiece. */
  marksSubwords: boolean;
  cleansUp: boolean;
}

/**
 * A Hugging Face tokenizer. It works on other threads, so texts are tokenized in parallel.
 * Truncating is done here: the library's own aborts the process when a pair leaves it too little room.
 */
export class Tokenizer {
  readonly #native: NativeTokenizer;
  readonly #layouts: readonly [single: Layout, pair: Layout];
  readonly facts: TokenizerFacts;

  /** @internal */
  constructor(native: NativeTokenizer, layouts: readonly [Layout, Layout], facts: TokenizerFacts) {
    this.#native = native;
    this.#layouts = layouts;
    this.facts = facts;
  }

  /** Gives all the tokens if there are at most `needed`, and otherwise more than `needed` of them. */
  async tokenize(text: string, needed = this.facts.maxLength): Promise<Tokens> {
    // Megabytes take seconds. So it is given a prefix, until the cut falls well beyond what is needed.
    for (let length = needed * CHARACTERS_PER_TOKEN; ; length *= 4) {
      const encoding = await this.#native.encode(text.slice(0, length), null, {
        addSpecialTokens: false,
      });
      if (length < text.length && encoding.getLength() <= 2 * needed) continue;
      return {
        ids: encoding.getIds(),
        offsets: () => encoding.getOffsets() as [number, number][],
        wordIds: () => encoding.getWordIds(),
      };
    }
  }

  /** How many tokens of `count` texts fit in one input. */
  roomFor(count: 1 | 2, maxLength = this.facts.maxLength): number {
    return maxLength - this.#layouts[count === 1 ? 0 : 1].filter((entry) => 'id' in entry).length;
  }

  /** Puts the special tokens around one text or a pair, cutting the longer first if they do not fit. */
  assemble(first: readonly number[], second?: readonly number[]): Encoding {
    const room = this.roomFor(second ? 2 : 1);
    const texts = second ? [first, second] : [first];
    const share =
      (second?.length ?? 0) >= first.length ? Math.floor(room / 2) : Math.ceil(room / 2);
    const firstLength = Math.min(
      first.length,
      second ? Math.max(share, room - second.length) : room,
    );
    const kept = [first.slice(0, firstLength), second?.slice(0, room - firstLength) ?? []];

    const encoding: Encoding = {
      ids: [],
      typeIds: [],
      parts: [],
      truncated: texts.flat().length > room,
    };
    for (const entry of this.#layouts[second ? 1 : 0]) {
      const ids = 'id' in entry ? [entry.id] : (kept[entry.part] ?? []);
      if ('part' in entry)
        encoding.parts[entry.part] = { start: encoding.ids.length, length: ids.length };
      for (const id of ids) {
        encoding.ids.push(id);
        encoding.typeIds.push(entry.typeId);
      }
    }
    return encoding;
  }

  async encode(text: string, pair?: string): Promise<Encoding> {
    const [first, second] = await Promise.all([
      this.tokenize(text),
      pair === undefined ? undefined : this.tokenize(pair),
    ]);
    return this.assemble(first.ids, second?.ids);
  }

  async decode(
    ids: readonly number[],
    { skipSpecial = true, cleanUp = this.facts.cleansUp } = {},
  ): Promise<string> {
    const text = await this.#native.decode([...ids], skipSpecial);
    return cleanUp ? cleanedUp(text) : text;
  }

  tokenOf(id: number): string {
    return this.#native.idToToken(id) ?? '';
  }

  idOf(token: string): number | undefined {
    return this.#native.tokenToId(token) ?? undefined;
  }

  /** The text that these tokens spell. */
  join(tokens: string[]): string {
    return this.#native.getDecoder()?.decode(tokens) ?? tokens.join(' ');
  }
}

export function cleanedUp(text: string): string {
  return CLEAN_UPS.reduce((result, spaced) => result.replaceAll(spaced, spaced.trim()), text);
}

/** Cuts a text by code points, as offsets count them. */
export function slicerOf(text: string): (start: number, end: number) => string {
  if (!/[\ud800-\udbff]/.test(text)) return (start, end) => text.slice(start, end);
  const points = Array.from(text);
  return (start, end) => points.slice(start, end).join('');
}
