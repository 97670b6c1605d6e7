// A decoded answer. Unlike the result of JSON.parse, it keeps what a comparison needs: the order of
// keys that look like integers, and whether a number was written as an integer.

/** An integer is a bigint, and any other number a number. */
export type Value = null | boolean | string | bigint | number | Uint8Array | Value[] | Fields;
export type Fields = Map<string, Value>;
export type Numeric = bigint | number;

const MAX_SHOWN = 120;

export const isNumeric = (value: unknown): value is Numeric =>
  typeof value === 'number' || typeof value === 'bigint';

export const isFields = (value: unknown): value is Fields => value instanceof Map;

export const isNumbers = (value: unknown): value is Numeric[] =>
  Array.isArray(value) && value.every(isNumeric);

/** NaN for what has no numeric `score`. */
export function scoreOf(value: Value | undefined): number {
  const score = isFields(value) ? value.get('score') : undefined;
  return isNumeric(score) ? Number(score) : NaN;
}

export function without(fields: Fields, ...keys: string[]): Fields {
  return new Map([...fields].filter(([key]) => !keys.includes(key)));
}

/** In JSONPath's notation, where `$` is the whole body. */
export function pathTo(path: string, key: string | number): string {
  if (typeof key === 'number') return `${path}[${key}]`;
  return /^[A-Za-z_]\w*$/.test(key) ? `${path}.${key}` : `${path}[${shown(key)}]`;
}

/** One short line, with nothing in it that a terminal would obey or hide. */
export function shown(value: Value | undefined): string {
  let text = '';
  for (const piece of piecesOf(value)) {
    text += piece;
    if (text.length > MAX_SHOWN) return `${text.slice(0, MAX_SHOWN)}...`;
  }
  return text;
}

function* piecesOf(value: Value | undefined): Generator<string> {
  if (value === undefined) yield 'nothing';
  else if (typeof value === 'string') yield quoted(value.slice(0, MAX_SHOWN));
  else if (value instanceof Uint8Array) yield `${value.length} bytes`;
  else if (typeof value === 'number' && Number.isSafeInteger(value)) yield value.toFixed(1);
  else if (typeof value !== 'object' || value === null) yield String(value);
  else {
    let separator = '';
    yield isFields(value) ? '{' : '[';
    for (const [key, item] of value.entries()) {
      yield separator + (typeof key === 'string' ? `${quoted(key)}: ` : '');
      yield* piecesOf(item);
      separator = ', ';
    }
    yield isFields(value) ? '}' : ']';
  }
}

function quoted(text: string): string {
  return JSON.stringify(text).replace(
    /(?! )[\p{Cc}\p{Cf}\p{Z}]/gu,
    (char) => `\\u${char.codePointAt(0)?.toString(16).padStart(4, '0')}`,
  );
}
