// Protobuf's text format, read with no schema. The libraries need one, and stop at a field that it
// lacks, and Triton's has grown with most releases.

import { lineError, stringOf, tokenize, type Token } from './tokens.js';

export type Value = { line: number } & (
  | { kind: 'word' | 'string'; text: string }
  | { kind: 'message'; fields: Field[]; /** Where its closing brace is. */ end: number }
);

export interface Field {
  name: string;
  /** One value, or those of a `[list]`. */
  values: Value[];
  line: number;
  /** Where it stands in the text. */
  start: number;
  end: number;
}

const CLOSERS: Record<string, string> = { '{': '}', '<': '>', '[': ']' };
const MAX_DEPTH = 100;

/** Colons and commas are optional everywhere. An error starts with its line. */
export function parsePbtxt(source: string): Field[] {
  const tokens = tokenize(source);
  let at = 0;
  const peek = (offset = 0): Token => (tokens[at + offset] ?? tokens.at(-1)) as Token;
  const take = (): Token => (at++, peek(-1));
  const skip = (...marks: string[]): boolean => marks.includes(peek().text) && ++at > 0;
  const unexpected = ({ kind, text, line }: Token, expected: string): Error =>
    lineError(line, `expected ${expected}, not ${kind === 'end' ? 'the end of the file' : text}`);

  function itemsAfter<Item>(opener: Token, readItem: () => Item): Item[] {
    const closer = CLOSERS[opener.text] ?? '';
    const items: Item[] = [];
    while (!skip(closer)) {
      if (peek().kind === 'end' || Object.values(CLOSERS).includes(peek().text))
        throw unexpected(peek(), `${closer} to close the ${opener.text} of line ${opener.line}`);
      items.push(readItem());
    }
    return items;
  }

  function field(depth: number): Field {
    const token = take();
    const { text: name, line, start } = token;
    if (!/^[a-z_]\w*$/i.test(name)) throw unexpected(token, "a field's name");
    if (depth > MAX_DEPTH) throw lineError(line, 'the braces are nested too deeply');
    skip(':');
    const opener = peek();
    const values = skip('[')
      ? itemsAfter(opener, () => {
          if (peek(1).text === ':')
            throw unexpected(peek(), `{, or ] to close the [ of line ${opener.line}`);
          const item = value(name, depth, true);
          skip(',');
          return item;
        })
      : [value(name, depth, false)];
    skip(',', ';');
    return { name, values, line, start, end: peek(-1).end };
  }

  function value(name: string, depth: number, inList: boolean): Value {
    const { line: nameLine } = peek(-1);
    const token = take();
    const { kind, text, line } = token;
    if (kind === 'word' && peek().text === ':')
      throw lineError(nameLine, `${name} has no value before ${text}`);
    if (kind === 'word') return { kind, text: text.replace(/\s/g, ''), line };
    if (kind === 'string') {
      const parts = [token];
      while (peek().kind === 'string') parts.push(take());
      return { kind, text: stringOf(parts), line };
    }
    if (text !== '{' && text !== '<')
      throw unexpected(token, `${inList ? 'an item of' : 'a value for'} ${name}`);
    const fields = itemsAfter(token, () => field(depth + 1));
    return { kind: 'message', fields, line, end: peek(-1).start };
  }

  const fields: Field[] = [];
  while (peek().kind !== 'end') fields.push(field(0));
  return fields;
}
