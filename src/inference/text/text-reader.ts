// Gives a tokenizer no more of a text than is needed: megabytes take seconds, and gigabytes.

import type { Encoding as NativeEncoding } from 'tokenizers';
import type { Cost } from '../../sdk/handler/cost.js';

/** Far more than a token takes in any ordinary text. */
const CHARACTERS_PER_TOKEN = 16;
/** A part up to this long is read in a moment, and in little memory. */
const SHORT = 2 ** 17;
/** How many tokens beyond those needed are enough for the cut not to change them. */
const MOST_SPARE_TOKENS = 8192;
const KNOWN_TEXTS = 64;

/** Long parts are read one at a time. */
let lastLong: Promise<unknown> = Promise.resolve();

/** A text's own tokens, without the special ones that the model wants around them. */
export interface Tokens {
  ids: number[];
  /** Where each lies in the text. As in Python, these count code points, not UTF-16 units. */
  offsets(): [start: number, end: number][];
  wordIds(): (number | null | undefined)[];
}

/** @internal What splits a text into tokens. */
export interface Splitter {
  encode(text: string, pair: null, options: { addSpecialTokens: false }): Promise<Split>;
}

type Split = Pick<NativeEncoding, 'getLength' | 'getIds' | 'getOffsets' | 'getWordIds'>;

export class TextReader {
  /** A request's latest texts, the oldest first. One of them can stand beside each input of a list. */
  private readonly known = new Map<string, { needed: number; tokens: Promise<Tokens> }>();

  /** @param cost Of the one request that it reads for, if there is one. */
  constructor(
    private readonly splitter: Splitter,
    private readonly fromEnd: boolean,
    private readonly cost: Cost | undefined,
  ) {}

  tokensOf(text: string, needed: number): Promise<Tokens> {
    if (!this.cost) return this.read(text, needed);
    const { known } = this;
    let entry = known.get(text);
    if (!entry || entry.needed < needed) entry = { needed, tokens: this.read(text, needed) };
    known.delete(text);
    known.set(text, entry);
    if (known.size > KNOWN_TEXTS) known.delete(known.keys().next().value as string);
    return entry.tokens;
  }

  /** Reads longer and longer parts, until the cut falls well beyond what is needed. */
  private async read(text: string, needed: number): Promise<Tokens> {
    const { cost, fromEnd } = this;
    const enough = needed + Math.min(needed, MOST_SPARE_TOKENS);
    const most = cost?.limitOf('textLength') ?? Infinity;
    let [length, paid] = [Math.min(needed * CHARACTERS_PER_TOKEN, SHORT, most), 0];
    for (;;) {
      const start = fromEnd ? startOfLast(text, length) : 0;
      const part = fromEnd ? text.slice(start) : text.slice(0, length);
      cost?.add('characters', Math.max(0, part.length - paid));
      paid = part.length;
      const split = await this.split(part);
      const count = split.getLength();
      if (part.length === text.length || count > enough) return tokensOf(split, text, start);

      const forecast = Math.ceil((1.1 * length * enough) / Math.max(count, 1));
      // A short part says too little of the rest.
      if (length >= Math.min(SHORT, most) && (forecast > most || length === most))
        cost?.check('textLength', Math.min(text.length, forecast), 'Send a shorter text');
      length = Math.min(most, length < SHORT ? 4 * length : Math.max(2 * length, forecast));
    }
  }

  private split(part: string): Promise<Split> {
    const split = (): Promise<Split> =>
      this.splitter.encode(part, null, { addSpecialTokens: false });
    if (part.length <= SHORT) return split();
    const mine = lastLong.then(() => (this.cost?.checkTime(), split()));
    lastLong = Promise.allSettled([mine]).then(() => undefined);
    return mine;
  }
}

function tokensOf(split: Split, text: string, start: number): Tokens {
  let offsets: ReturnType<Tokens['offsets']> | undefined;
  let wordIds: ReturnType<Tokens['wordIds']> | undefined;
  return {
    ids: split.getIds(),
    offsets() {
      if (offsets) return offsets;
      const before = codePointsIn(text, start);
      return (offsets = split
        .getOffsets()
        .map(([from = 0, to = 0]) => [before + from, before + to]));
    },
    wordIds: () => (wordIds ??= split.getWordIds()),
  };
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
