// XGrammar passes over the keywords that it does not know, and gets a few others wrong. This rewrites a
// schema to what it does enforce, or refuses it. The rewritten schema may allow less, and never more.

import { isRecord } from '../../../formats/values/record.js';
import { rangePattern } from './number-range.js';

type Schema = Record<string, unknown>;

export class Unenforceable extends Error {}

/** In a pattern, at both its ends: the text is written without quotes. No other pattern can hold it. */
export const UNQUOTED = String.raw`\x01`;

const BOUNDS = ['minimum', 'maximum', 'exclusiveMinimum', 'exclusiveMaximum'];
/** Each with the type that it needs. */
const TYPED: Record<string, string[]> = {
  string: ['minLength', 'maxLength', 'pattern'],
  number: BOUNDS,
  integer: BOUNDS,
  array: ['items', 'prefixItems', 'minItems', 'maxItems'],
  object: ['properties', 'required', 'additionalProperties'],
};
/** Beside one of these, nothing else is read. */
const ALONE = ['$ref', 'const', 'enum', 'anyOf', 'oneOf', 'allOf'];
const UNENFORCED = [
  ...['not', 'if', 'multipleOf', 'uniqueItems', 'contains', 'additionalItems', 'unevaluatedItems'],
  ...['minProperties', 'maxProperties', 'patternProperties', 'propertyNames', 'dependencies'],
  ...[
    'dependentRequired',
    'dependentSchemas',
    'unevaluatedProperties',
    '$dynamicRef',
    '$recursiveRef',
  ],
];
const FORMATS = [
  'date',
  'time',
  'date-time',
  'duration',
  'uuid',
  'ipv4',
  'ipv6',
  'hostname',
  'uri',
];

/** What JSON would have to escape. A pattern is matched with the text as it is written. */
const ESCAPED = String.raw`"\\\x00-\x1f`;
const ALL_ESCAPED = String.fromCharCode(0x22, 0x5c, ...Array(0x20).keys());
const PATTERN_PIECES = /\\(?:x..|u....|.)|\[(?:\\.|[^\]\\])*\]|\.|"/g;
const EMAIL = String.raw`^[\w+-]+(\.[\w+-]+)*@[a-zA-Z\d-]+(\.[a-zA-Z\d-]+)+$`;

/** @throws Unenforceable */
export function enforceable(given: unknown, path = '#'): unknown {
  if (!isRecord(given)) return given;
  const refuse = (why: string): never => {
    throw new Unenforceable(`at ${path.slice(-200)}, ${why}`);
  };
  const has = (name: string): boolean => given[name] !== undefined;
  for (const name of UNENFORCED.filter(has))
    if (!(name === 'uniqueItems' && given[name] === false)) refuse(`${name} is not supported`);

  const [first, second] = ALONE.filter(has);
  const typed = [...new Set(Object.values(TYPED).flat())].filter(has);
  const isListed = first === 'const' || first === 'enum';
  if (first && !isListed && (second ?? typed[0]))
    refuse(`${second ?? typed[0]} cannot stand beside ${first}`);
  if (first === 'allOf' && (given.allOf as unknown[]).length !== 1)
    refuse('allOf may have only one entry');
  if (first === '$ref' && !String(given.$ref).startsWith('#'))
    refuse('$ref must point into this schema');
  const types = [given.type ?? (has('properties') ? 'object' : has('items') ? 'array' : [])].flat();
  if (!first && typed[0] && types.length === 0) refuse(`${typed[0]} needs a type beside it`);
  for (const name of (given.required ?? []) as string[])
    if (!Object.hasOwn(given.properties ?? {}, name))
      refuse(`the required ${name} is not among its properties`);

  const schema = { ...given };
  const inner = (value: unknown, step: string | number): unknown =>
    enforceable(value, `${path}/${step}`);
  for (const name of ['items', 'additionalProperties'].filter(has))
    schema[name] = inner(given[name], name);
  for (const name of ['anyOf', 'oneOf', 'allOf', 'prefixItems'].filter(has))
    schema[name] = (given[name] as unknown[]).map((one, at) => inner(one, `${name}/${at}`));
  for (const name of ['properties', '$defs', 'definitions'].filter(has)) {
    const entries = Object.entries(given[name] as Schema);
    if (name === 'properties' && entries.some(([key]) => JSON.stringify(key).includes('\\')))
      refuse('a name holds a character that JSON escapes');
    schema[name] = Object.fromEntries(
      entries.map(([key, one]) => [key, inner(one, `${name}/${key}`)]),
    );
  }
  // It would take the first for the empty object, and the second for the empty list.
  if (types.includes('object') && !has('properties')) schema.additionalProperties ??= true;
  if (types.includes('array') && !has('prefixItems')) schema.items ??= true;
  if (first) return schema;

  const { $defs, definitions, ...own } = schema;
  const options = types.map((type) => {
    if (type === 'string') return withText({ ...own, type }, refuse);
    if (TYPED[type as string] !== BOUNDS || !BOUNDS.some(has)) return { ...own, type };
    const range =
      rangePattern(own, type === 'integer') ?? refuse(`no ${type as string} is in its range`);
    return { type: 'string', pattern: `^${UNQUOTED}${range}${UNQUOTED}$` };
  });
  return { $defs, definitions, ...(options.length > 1 ? { anyOf: options } : (options[0] ?? own)) };
}

function withText(schema: Schema, refuse: (why: string) => never): Schema {
  const { format, minLength, maxLength, ...others } = schema;
  const pattern = (schema.pattern ?? (format === 'email' ? EMAIL : undefined)) as
    string | undefined;
  const isFormatted = pattern === undefined && FORMATS.includes(format as string);
  const hasLength = (minLength || maxLength) !== undefined;
  if (hasLength && (isFormatted || pattern !== undefined))
    refuse(`a length cannot stand beside a ${isFormatted ? 'format' : 'pattern'}`);
  if (isFormatted) return schema;
  // Its own rule for a length lets control characters through.
  if (hasLength)
    return {
      ...others,
      pattern: `^[^${ESCAPED}]{${Number(minLength ?? 0)},${(maxLength as number | undefined) ?? ''}}$`,
    };
  if (pattern === undefined) return others;
  if (/\(\?[=!<]|\\[\dbBkpP]/.test(pattern.replaceAll('\\\\', '')))
    refuse('a pattern cannot look around, refer back, or name word edges or Unicode classes');
  const safe = (piece: string): string => {
    if (piece.startsWith('[') && /[^\0-~]|\\(u(?!00[0-7])|x[^0-7])/.test(piece))
      refuse(`${piece.slice(0, 40)} in a pattern holds a character outside ASCII`);
    if (piece === '.') return `[^${ESCAPED}]`;
    if (piece.startsWith('[^')) return `[^${ESCAPED}${piece.slice(2).replace(/^-/, '\\-')}`;
    if (/^\\[DSW]$/.test(piece)) return `[^${ESCAPED}${piece.toLowerCase()}]`;
    const own = piece.replace(/\\./g, (pair) => (pair === '\\s' ? ' ' : pair));
    return new RegExp(own).test(ALL_ESCAPED)
      ? refuse(`${piece.slice(0, 40)} in a pattern matches a character that JSON escapes`)
      : own;
  };
  // Without the group, each side of a | would get only one of the text's quotes.
  return { ...others, pattern: `(?:${pattern.replace(PATTERN_PIECES, safe)})` };
}
