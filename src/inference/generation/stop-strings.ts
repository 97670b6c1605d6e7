import type { Tokenizer } from '../text/tokenizer.js';

/** A character whose bytes have not all come decodes as this. */
const INCOMPLETE = '\ufffd';
/** A byte-fallback token that cannot begin a character. One in front spoils its whole run of bytes. */
const LATER_BYTE = /^<0x[89AB][\dA-F]>$/i;
const MAX_CHARACTER_BYTES = 4;

/**
 * Gives a test of whether a stop string ends in the newest of `ids`, which begin with the prompt. As in
 * Transformers, the string may begin in the prompt, and span special tokens. Undefined if there are none.
 */
export function stopStringsFor(
  tokenizer: Tokenizer,
  stops: string | readonly string[],
): ((ids: readonly number[]) => boolean) | undefined {
  const wanted = [stops].flat();
  if (wanted.length === 0) return undefined;
  const longest = wanted.reduce((most, { length }) => Math.max(most, length), 0);

  return (ids) => {
    // A model can score more ids than its tokenizer has. They spell nothing.
    if (tokenizer.tokenOf(ids.at(-1) ?? 0) === '') return false;
    const { tokens, text } = endOf(ids, longest, tokenizer);
    const found = wanted.filter((stop) => text.includes(stop));
    if (found.length === 0) return false;
    const before = lengthBeforeNewest(tokens, tokenizer);
    return found.some((stop) => text.includes(stop, before - stop.length + 1));
  };
}

/** The last tokens: enough to spell `length` characters rightly before the newest. */
function endOf(
  ids: readonly number[],
  length: number,
  tokenizer: Tokenizer,
): { tokens: string[]; text: string } {
  for (let count = 8; ; count *= 2) {
    const tokens = ids
      .slice(-count)
      .map((id) => tokenizer.tokenOf(id))
      .filter(Boolean);
    if (count >= ids.length) return { tokens, text: tokenizer.join(tokens) };
    while (LATER_BYTE.test(tokens[0] ?? '')) tokens.shift();
    const text = tokenizer.join(tokens);
    // A decoder spells the first token differently, and either end may be part of a character.
    const ends = (tokens[0]?.length ?? 0) + (tokens.at(-1)?.length ?? 0) + 2 * MAX_CHARACTER_BYTES;
    if (text.length >= length + ends) return { tokens, text };
  }
}

/** How much of the text was complete without the newest token. */
function lengthBeforeNewest(tokens: string[], tokenizer: Tokenizer): number {
  let length = 0;
  // Under byte fallback, part of a character hides the whole ones before it. So look back to its start.
  for (let back = 1; back <= MAX_CHARACTER_BYTES && back < tokens.length; back++) {
    const text = tokenizer.join(tokens.slice(0, -back));
    let end = text.length;
    while (text[end - 1] === INCOMPLETE) end--;
    length = Math.max(length, end);
    if (end === text.length) break;
  }
  return length;
}
