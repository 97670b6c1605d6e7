// The bytes that a token adds to a text. A character can be spread over several tokens.

import type { Tokenizer } from './tokenizer.js';

const BYTE_TOKEN = /^<0x([\dA-F]{2})>$/i;

/** A byte-level vocabulary spells a printable byte as itself, and the others from U+0100 on. */
function byteAlphabet(): Map<string, number> {
  let next = 256;
  const isPrintable = (byte: number): boolean =>
    (byte > 32 && byte < 127) || (byte > 160 && byte !== 173);
  return new Map(
    Array.from({ length: 256 }, (_, byte) => [
      String.fromCharCode(isPrintable(byte) ? byte : next++),
      byte,
    ]),
  );
}

let letters: string[] | undefined;

/** As a byte-level vocabulary would spell them. */
export function inByteAlphabet(bytes: Uint8Array): string {
  const known = (letters ??= [...byteAlphabet().keys()]);
  return Array.from(bytes, (byte) => known[byte]).join('');
}

export function tokenBytesOf(tokenizer: Tokenizer): (id: number) => Buffer {
  const alphabet = tokenizer.join(['\u0120']) === ' ' ? byteAlphabet() : undefined;
  const hasByteTokens = tokenizer.join(['<0x41>']) === 'A';
  return (id) => {
    const token = tokenizer.tokenOf(id);
    if (alphabet) {
      const bytes = Array.from(token, (letter) => alphabet.get(letter) ?? -1);
      return bytes.includes(-1) ? Buffer.from(token) : Buffer.from(bytes);
    }
    const hex = hasByteTokens ? BYTE_TOKEN.exec(token)?.[1] : undefined;
    // A decoder drops the space before a text's first token.
    return hex ? Buffer.from(hex, 'hex') : Buffer.from(tokenizer.join(['a', token]).slice(1));
  };
}
