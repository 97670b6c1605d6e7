import { cleanedUp, type Tokenizer } from '../text/tokenizer.js';

/** A character whose bytes have not all come decodes as this. */
const INCOMPLETE = '\ufffd';
/** Byte fallback spells a run of these at once: one bad byte turns them all into `INCOMPLETE`. */
const BYTE = /^<0x[\dA-F]{2}>$/i;
/** The tokens that are kept for the next to be spelled after. No character is spread over more. */
const CONTEXT = 4;
/** What can follow a space that cleaning up may yet take out, as in " n't" and " 've". */
const BEFORE_CLEAN_UP = " 'nvr";
/** Any other character. A `#` may be a mark that WordPiece drops. */
const PAST_CLEAN_UP = /[^ 'nvr#]/;

/**
 * Spells tokens as they come, from a window of the last few. Its pieces add up to what decoding all
 * the tokens at once gives, less the length of the lead's text.
 */
export class TextStream {
  private window: string[];
  /** How much of the window's text has been read. */
  private read = 0;
  /** Text that has been read, and waits to be cleaned up. */
  private held = '';
  /** How much of the text to come is the lead's. */
  private toSkip: number;

  constructor(
    private readonly tokenizer: Tokenizer,
    lead: readonly number[],
    private readonly cleansUp: boolean,
  ) {
    this.window = this.endOf(lead);
    const text = tokenizer.join(this.window);
    this.toSkip = (cleansUp ? cleanedUp(text) : text).length;
  }

  add(ids: readonly number[]): void {
    for (const id of ids) {
      const token = this.tokenizer.spelledTokenOf(id);
      if (token !== undefined) this.window.push(token);
    }
  }

  /** The new text that no later token can change. */
  take(isLast: boolean): string {
    const spelled = this.spell(isLast);
    const text = this.cleansUp ? this.clean(spelled, isLast) : spelled;
    const skipped = Math.min(this.toSkip, text.length);
    this.toSkip -= skipped;
    return text.slice(skipped);
  }

  private spell(isLast: boolean): string {
    const { tokenizer, window } = this;
    const settled = isLast ? window.length : window.findLastIndex((one) => !BYTE.test(one)) + 1;
    const text = tokenizer.join(window.slice(0, settled));
    const waiting = !isLast && text.endsWith(INCOMPLETE) ? 1 : 0;
    const fresh = text.slice(this.read, text.length - waiting);
    this.read += fresh.length;
    // Marian strips its text, so the spaces of a blank context would be lost.
    const context =
      settled > 2 * CONTEXT && tokenizer.join(window.slice(settled - CONTEXT, settled));
    if (context) {
      this.window = window.slice(settled - CONTEXT);
      // The front of this text may be wrong, but it will be wrong in the same way next time.
      this.read = context.length - waiting;
    }
    return fresh;
  }

  private clean(spelled: string, isLast: boolean): string {
    const text = this.held + spelled;
    let end = text.length;
    for (let at = end - 1; !isLast && at >= 0 && BEFORE_CLEAN_UP.includes(text.charAt(at)); at--)
      if (text[at] === ' ') end = at;
    this.held = text.slice(end);
    return cleanedUp(text.slice(0, end));
  }

  /** The last of the lead's tokens, back to one whose text nothing after it can change. */
  private endOf(lead: readonly number[]): string[] {
    const tokens: string[] = [];
    let isFirm = false;
    for (let at = lead.length - 1; at >= 0 && !(isFirm && tokens.length >= CONTEXT); at--) {
      const token = this.tokenizer.spelledTokenOf(lead[at] as number);
      if (token === undefined) continue;
      tokens.push(token);
      isFirm ||= !BYTE.test(token) && PAST_CLEAN_UP.test(this.tokenizer.join([token]));
    }
    return tokens.reverse();
  }
}
