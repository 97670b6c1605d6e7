// The words of protobuf's text format.

export interface Token {
  kind: 'word' | 'string' | 'mark' | 'end';
  /** As written, with its quotes. */
  text: string;
  line: number;
  start: number;
  end: number;
}

export function lineError(line: number, message: string): Error {
  return new Error(`line ${line}: ${message}`);
}

const PATTERN =
  /(?<blank>\s+|#[^\r\n]*)|(?<word>(?:-[ \t]*)?[\w.]+(?:(?<=[\d.]e)[+-]\d+f?)?)|(?<string>"(?:[^"\\\r\n]|\\.)*"|'(?:[^'\\\r\n]|\\.)*')|(?<mark>[{}<>[\]:,;])/iy;

/** The last token is always the `end`. */
export function tokenize(source: string): Token[] {
  const tokens: Token[] = [];
  let line = 1;
  for (let start = 0; start < source.length; start = PATTERN.lastIndex) {
    PATTERN.lastIndex = start;
    const { 0: text = '', groups = {} } = PATTERN.exec(source) ?? {};
    if (!text) throw lineError(line, complaintAbout(source.slice(start, start + 2)));
    const kind = (['word', 'string', 'mark'] as const).find((name) => groups[name]);
    if (kind) tokens.push({ kind, text, line, start, end: start + text.length });
    else line += text.match(/\r\n?|\n/g)?.length ?? 0;
  }
  const end = source.length;
  return [...tokens, { kind: 'end', text: '', line: tokens.at(-1)?.line ?? 1, start: end, end }];
}

function complaintAbout(text: string): string {
  if (/^["']/.test(text)) return 'a string is not closed on its line';
  if (/^\/[/*]/.test(text)) return `a comment starts with #, not ${text}`;
  if (/^[“”‘’]/.test(text)) return `a string needs straight quotes, not ${text[0]}`;
  if (text === '${') return 'a ${...} placeholder has not been filled in';
  return `unexpected character ${JSON.stringify([...text][0])}`;
}

const ESCAPES: Record<string, number> = { a: 7, b: 8, t: 9, n: 10, v: 11, f: 12, r: 13 };
const PIECES =
  /\\(?:([0-7]{1,3})|x([\da-fA-F]{1,2})|(u[\da-fA-F]{4}|U00[01][\da-fA-F]{5})|(.))|[^\\]+/g;

/** Adjacent strings are one. Escapes stand for bytes, so a character can span several. */
export function stringOf(tokens: Token[]): string {
  const pieces = tokens.flatMap(({ text, line }) =>
    [...text.slice(1, -1).matchAll(PIECES)].map(([all, octal, hex, point, letter]) => {
      if (octal ?? hex) return Buffer.of(octal ? parseInt(octal, 8) : parseInt(hex ?? '', 16));
      if (point) return Buffer.from(String.fromCodePoint(parseInt(point.slice(1), 16)));
      if (letter === undefined) return Buffer.from(all);
      const byte = /[\\'"?]/.test(letter) ? letter.charCodeAt(0) : ESCAPES[letter];
      if (byte !== undefined) return Buffer.of(byte);
      throw lineError(line, `${all} is not an escape; write \\\\ for a backslash`);
    }),
  );
  return Buffer.concat(pieces).toString();
}
