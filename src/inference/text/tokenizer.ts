import type { Tokenizer as NativeTokenizer } from 'tokenizers';
import type { Cost } from '../../sdk/handler/cost.js';
import { TextReader, type Splitter, type Tokens } from './text-reader.js';

export type { Splitter, Tokens };

/** How far two long texts of a pair are read, to tell which is the longer. */
const COMPARED_TOKENS = 8192;
/** What Transformers takes the space from when it cleans up decoded text, in its order. */
const CLEAN_UPS = [' .', ' ?', ' !', ' ,', " ' ", " n't", " 'm", " 's", " 've", " 're"];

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
  readonly #workings: Workings;
  readonly #reader: TextReader;
  readonly #cost: Cost | undefined;
  readonly facts: TokenizerFacts;

  /** @internal */
  constructor(workings: Workings, facts: TokenizerFacts, cost?: Cost) {
    this.#workings = workings;
    this.#reader = new TextReader(workings.splitter, facts.truncatesLeft, cost);
    this.#cost = cost;
    this.facts = facts;
  }

  /** This tokenizer for one request. What it reads is added to the cost first, and it reads a text only once. */
  chargedTo(cost: Cost): Tokenizer {
    return new Tokenizer(this.#workings, this.facts, cost);
  }

  /** @internal */
  limitedTo(maxLength: number): Tokenizer {
    return new Tokenizer(this.#workings, { ...this.facts, maxLength }, this.#cost);
  }

  /** @internal For a text that spells its special tokens itself. */
  withoutSpecialTokens(): Tokenizer {
    const layouts = [[{ part: 0, typeId: 0 }], this.#workings.layouts[1]] as const;
    return new Tokenizer({ ...this.#workings, layouts }, this.facts, this.#cost);
  }

  /**
   * Gives all the tokens if there are at most `needed`, and otherwise more than `needed` of them,
   * from the end of the text that truncation keeps.
   */
  tokenize(text: string, needed = this.facts.maxLength): Promise<Tokens> {
    return this.#reader.tokensOf(text, needed);
  }

  /** How many tokens of `count` texts fit in one input. */
  roomFor(count: 1 | 2, maxLength = this.facts.maxLength): number {
    return (
      maxLength -
      this.#workings.layouts[count === 1 ? 0 : 1].filter((entry) => 'id' in entry).length
    );
  }

  /** Puts the special tokens around one text or a pair, cutting the longer first if they do not fit. */
  assemble(first: readonly number[], second?: readonly number[]): Encoding {
    const room = this.roomFor(second ? 2 : 1);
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
      truncated: first.length + (second?.length ?? 0) > room,
    };
    for (const entry of this.#workings.layouts[second ? 1 : 0]) {
      const ids = 'id' in entry ? [entry.id] : (kept[entry.part] ?? []);
      if ('part' in entry)
        encoding.parts[entry.part] = { start: encoding.ids.length, length: ids.length };
      for (const id of ids) {
        encoding.ids.push(id);
        encoding.typeIds.push(entry.typeId);
      }
    }
    if (this.#workings.positionIdsFor)
      encoding.positionIds = this.#workings.positionIdsFor(encoding.ids);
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
    const text = await this.#workings.native.decode([...ids], skipSpecial);
    return cleanUp ? cleanedUp(text) : text;
  }

  tokenOf(id: number): string {
    return this.#workings.native.idToToken(id) ?? '';
  }

  /** @internal The token that `decode` spells for this id; undefined if it skips the id. */
  spelledTokenOf(id: number): string | undefined {
    const token = this.#workings.native.idToToken(id) ?? undefined;
    return token === undefined || this.#workings.special.has(token) ? undefined : token;
  }

  idOf(token: string): number | undefined {
    return this.#workings.native.tokenToId(token) ?? undefined;
  }

  /** The text that these tokens spell. */
  join(tokens: string[]): string {
    return this.#workings.native.getDecoder()?.decode(tokens) ?? tokens.join(' ');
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
