import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { isFile } from '../../../formats/model-dir/handler-name.js';
import { decodeText } from '../../../formats/values/text.js';
import { CONFIG_SCHEMA, type Schema, type TritonConfig, type Type } from './config-schema.js';
import { parsePbtxt, type Field, type Value } from './parse.js';
import { lineError } from './tokens.js';

export const CONFIG_FILE = 'config.pbtxt';
const MAX_COUNT = 2 ** 31 - 1;

export interface ConfigFile {
  text: string;
  /** Everything in the text, known or not. */
  fields: Field[];
  /** The fields that the schema knows. */
  config: TritonConfig;
}

/** Undefined for a model that has none, and leaves it all to Triton. */
export function readConfig(modelDir: string): ConfigFile | undefined {
  const path = join(modelDir, CONFIG_FILE);
  if (!isFile(path)) return undefined;
  try {
    const text = decodeText(readFileSync(path));
    if (text === undefined) throw new Error('it is not UTF-8 text');
    return parseConfig(text);
  } catch (cause) {
    throw new Error(`Cannot read ${path}: ${(cause as Error).message}`, { cause });
  }
}

export function parseConfig(text: string): ConfigFile {
  const fields = parsePbtxt(text);
  return { text, fields, config: messageOf(fields, CONFIG_SCHEMA) };
}

function messageOf(fields: Field[], schema: Schema): Record<string, unknown> {
  const known = Object.entries(schema).flatMap(([name, type]) => {
    const values = fields.flatMap((field) => (field.name === name ? field.values : []));
    return values.length > 0 ? [[name, fieldOf(name, values, type)] as const] : [];
  });
  return Object.fromEntries(known);
}

function fieldOf(name: string, values: Value[], type: Type): unknown {
  if (typeof type === 'object' && 'list' in type)
    return values.map((value) => fieldOf(name, [value], type.list));
  if (typeof type === 'object' && 'map' in type) {
    const entry = { message: { key: 'string', value: type.map } } as const;
    const entries = values.map((value) => fieldOf(name, [value], entry) as Record<string, unknown>);
    const empty = type.map === 'string' ? '' : {};
    return Object.fromEntries(entries.map(({ key = '', value = empty }) => [String(key), value]));
  }

  const [value, again] = values as [Value, Value?];
  if (again)
    throw lineError(again.line, `${name} takes one value, and has one on line ${value.line}`);
  const wrong = (expected: string): never => {
    const found =
      value.kind === 'message' ? '{ ... }' : value.kind === 'word' ? value.text : `"${value.text}"`;
    throw lineError(value.line, `${name} must be ${expected}, not ${found}`);
  };
  const word = value.kind === 'word' ? value.text : '';
  if (type === 'string') return value.kind === 'string' ? value.text : wrong('text in quotes');
  if (type === 'integer') return integerOf(word) ?? wrong('a whole number');
  if (type === 'count' || type === 'unsigned') {
    const number = integerOf(word) ?? wrong('a whole number');
    if (number < 0) wrong('0 or more');
    return type === 'count' && number > MAX_COUNT ? wrong(`at most ${MAX_COUNT}`) : number;
  }
  if (type === 'bool')
    return (
      /^(t|[tT]rue|1)$/.test(word) || (!/^(f|[fF]alse|0)$/.test(word) && wrong('true or false'))
    );
  if ('message' in type)
    return value.kind === 'message' ? messageOf(value.fields, type.message) : wrong('{ ... }');
  return (
    type.enum[integerOf(word) ?? type.enum.indexOf(word)] ?? wrong(`one of ${type.enum.join(', ')}`)
  );
}

/** As in C, a leading 0 makes it octal. */
function integerOf(word: string): number | undefined {
  const [, minus, digits] = /^(-?)(0x[\da-f]+|0[0-7]*|[1-9]\d*)$/i.exec(word) ?? [];
  if (digits === undefined) return undefined;
  const size = /^0\d/.test(digits) ? parseInt(digits, 8) : Number(digits);
  return minus ? 0 - size : size;
}
