import type { Encoding as NativeEncoding, Tokenizer as NativeTokenizer } from 'tokenizers';

/** Far more than a token takes in any ordinary text. */
const CHARACTERS_PER_TOKEN = 16;
/** How far two long texts of a pair are read, to tell which is the longer. */
const COMPARED_TOKENS = 8192;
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
  /** @internal For a model that does not count its positions from 0. */
  positionIds?: number[];
}

/** A special token, or the place of a text. */
export type Layout = readonly ({ typeId: number } & ({ id: number } | { part: number }))[];

export interface TokenizerFacts {
  /** In tokens, the special ones included. */
  maxLength: number;
  padId: number;
  /** @internal Of the tokenizer's own pad token, if it has one. */
  ownPadId: number | undefined;
  /** Undefined where the tokenizer has no such token. */
  maskId: number | undefined;
  unknownId: number | undefined;
  /** Whether a token that continues a word is marked as such, as in WordPiece. */
  marksSubwords: boolean;
  cleansUp: boolean;
  /** Whether a text that is too long loses its start, and not its end. */
  truncatesLeft: boolean;
  /** @internal */
  padsLeft: boolean;
  /** @internal Of the tokens that the config names as special. */
  specialIds: number[];
}

/** @internal What splits a text into tokens. */
export interface Splitter {
  encode(
    text: string,
    pair: null,
    options: { addSpecialTokens: false },
  ): Promise<Pick<NativeEncoding, 'getLength' | 'getIds' | 'getOffsets' | 'getWordIds'>>;
}

interface Workings {
  native: NativeTokenizer;
  splitter: Splitter;
  special: ReadonlySet<string>;
  layouts: readonly [single: Layout, pair: Layout];
  positionIdsFor?: (ids: readonly number[]) => number[];
}

/**
 * A Hugging Face tokenizer. It works on other threads, so texts are tokenized in parallel.
 * Truncating is done here: the library's own aborts the process when a pair leaves it too little room.
 */
export class Tokenizer {
  readonly #native: NativeTokenizer;
  readonly #splitter: Splitter;
  readonly #special: Workings['special'];
  readonly #layouts: Workings['layouts'];
  readonly #positionIdsFor: Workings['positionIdsFor'];
  readonly facts: TokenizerFacts;

  /** @internal */
  constructor(
    { native, splitter, special, layouts, positionIdsFor }: Workings,
    facts: TokenizerFacts,
  ) {
    this.#native = native;
    this.#splitter = splitter;
    this.#special = special;
    this.#layouts = layouts;
    this.#positionIdsFor = positionIdsFor;
    this.facts = facts;
  }

  /**
   * Gives all the tokens if there are at most `needed`, and otherwise more than `needed` of them,
   * from the end of the text that truncation keeps.
   */
  async tokenize(text: string, needed = this.facts.maxLength): Promise<Tokens> {
    // Megabytes take seconds. So it is given a part, until the cut falls well beyond what is needed.
    for (let length = needed * CHARACTERS_PER_TOKEN; ; length *= 4) {
      const start = this.facts.truncatesLeft ? startOfLast(text, length) : 0;
      const part = this.facts.truncatesLeft ? text.slice(start) : text.slice(0, length);
      const encoding = await this.#splitter.encode(part, null, { addSpecialTokens: false });
      if (part.length < text.length && encoding.getLength() <= 2 * needed) continue;
      return {
        ids: encoding.getIds(),
        offsets() {
          const before = codePointsIn(text, start);
          return encoding.getOffsets().map(([from = 0, to = 0]) => [before + from, before + to]);
        },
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
    const cut = (ids: readonly number[], length: number): number[] =>
      this.facts.truncatesLeft ? ids.slice(Math.max(0, ids.length - length)) : ids.slice(0, length);
    const kept = [cut(first, firstLength), cut(second ?? [], room - firstLength)];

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
    if (this.#positionIdsFor) encoding.positionIds = this.#positionIdsFor(encoding.ids);
    return encoding;
  }

  async encode(text: string, pair?: string): Promise<Encoding> {
    if (pair === undefined) return this.assemble((await this.tokenize(text)).ids);
    const idsOfBoth = (needed: number): Promise<[number[], number[]]> =>
      Promise.all([this.#idsOf(text, needed), this.#idsOf(pair, needed)]);
    const { maxLength } = this.facts;
    const both = await idsOfBoth(maxLength);
    // The longer text gets an odd token, and parts of two long texts do not show which that is.
    const isUnclear = this.roomFor(2) % 2 === 1 && both.every((ids) => ids.length > 2 * maxLength);
    return this.assemble(
      ...(isUnclear ? await idsOfBoth(Math.max(maxLength, COMPARED_TOKENS)) : both),
    );
  }

  async #idsOf(text: string, needed: number): Promise<number[]> {
    return (await this.tokenize(text, needed)).ids;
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

  /** @internal The token that `decode` spells for this id; undefined if it skips the id. */
  spelledTokenOf(id: number): string | undefined {
    const token = this.#native.idToToken(id) ?? undefined;
    return token === undefined || this.#special.has(token) ? undefined : token;
  }

  idOf(token: string): number | undefined {
    return this.#native.tokenToId(token) ?? undefined;
  }

  /** The text that these tokens spell. */
  join(tokens: string[]): string {
    return this.#native.getDecoder()?.decode(tokens) ?? tokens.join(' ');
  }
}

/** Where about the last `length` units start. A word's tokens depend on its start, so that is at a space if one is near. */
function startOfLast(text: string, length: number): number {
  const earliest = text.length - 2 * length;
  if (earliest <= 0) return 0;
  const space = text.slice(earliest, earliest + length).lastIndexOf(' ');
  if (space >= 0) return earliest + space;
  return /[\udc00-\udfff]/.test(text.charAt(earliest)) ? earliest - 1 : earliest;
}

function codePointsIn(text: string, end: number): number {
  let count = 0;
  for (let at = 0; at < end; at += (text.codePointAt(at) ?? 0) > 0xffff ? 2 : 1) count++;
  return count;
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
