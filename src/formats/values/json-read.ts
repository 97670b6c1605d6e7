// JSON as Python reads it: integers of any size are exact, and NaN and Infinity are values.
//
// The native parser does all the parsing. Tokens that it would round or refuse are first swapped
// for placeholders; no JSON library both keeps big integers and reads Python's constants.

import { MAX_DEPTH, TooDeepError, type Allowance } from './limits.js';

/** Spelled out, the regular expression engine can skip ahead through text that lacks it. */
const MANY_DIGITS = new RegExp('\\d'.repeat(16));
const LONG_INTEGER = /(?:^|[^\d.])\d{16}/;
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"?|NaN|-?Infinity|-?\d[\d.eE+-]*/gs;
const INTEGER = /^-?[1-9]\d*$/;
/** Python's limit. Converting digits to a bigint takes more than linear time. */
const MAX_INTEGER_DIGITS = 4300;

/** @throws SyntaxError or TooDeepError */
export function parseJson(text: string, objects?: Allowance): unknown {
  const count = countObjects(text);
  objects?.take(count);
  if (MANY_DIGITS.test(text) && LONG_INTEGER.test(text)) return parseExactly(text);
  try {
    return JSON.parse(text);
  } catch (error) {
    if (!/NaN|Infinity/.test(text)) throw error;
    return parseExactly(text);
  }
}

function parseExactly(text: string): unknown {
  const values: (number | bigint)[] = [];
  // Random, so that no request can hold a placeholder of its own.
  const key = crypto.randomUUID();
  const swapped = text.replace(STRING_OR_NUMBER, (token) => {
    const value = specialValue(token);
    return value === undefined ? token : `{"${key}":${values.push(value) - 1}}`;
  });
  if (values.length === 0) return JSON.parse(text);

  const restore = (node: unknown): unknown => {
    if (typeof node !== 'object' || node === null) return node;
    if (Array.isArray(node)) return node.map(restore);
    const record = node as Record<string, unknown>;
    if (key in record) return values[record[key] as number];
    for (const name of Object.keys(record)) record[name] = restore(record[name]);
    return record;
  };
  try {
    return restore(JSON.parse(swapped));
  } catch {
    // The native message would quote the placeholders.
    throw new SyntaxError('The text is not valid JSON');
  }
}

function specialValue(token: string): number | bigint | undefined {
  if (token === 'NaN' || token === 'Infinity' || token === '-Infinity') return Number(token);
  if (token.length < 16 || !INTEGER.test(token)) return undefined;
  if (token.length > MAX_INTEGER_DIGITS) {
    throw new SyntaxError(`An integer has more than ${MAX_INTEGER_DIGITS} digits`);
  }
  return Number.isSafeInteger(Number(token)) ? undefined : BigInt(token);
}

/**
 * Of lists and maps. A small count may include brackets in strings.
 * @throws TooDeepError
 */
function countObjects(text: string): number {
  const brackets = countUpToLimit(text, '[') + countUpToLimit(text, '{');
  if (brackets <= MAX_DEPTH) return brackets;
  let [depth, count] = [0, 0];
  let inString = false;
  for (let at = 0; at < text.length; at++) {
    const char = text[at];
    if (char === '"') inString = !inString;
    else if (inString) at += char === '\\' ? 1 : 0;
    else if (char === ']' || char === '}') depth--;
    else if (char === '[' || char === '{') {
      count++;
      if (++depth > MAX_DEPTH) throw new TooDeepError('JSON');
    }
  }
  return count;
}

function countUpToLimit(text: string, char: string): number {
  let count = 0;
  for (let at = text.indexOf(char); at >= 0 && count <= MAX_DEPTH; count++) {
    at = text.indexOf(char, at + 1);
  }
  return count;
}
