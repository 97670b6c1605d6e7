// Changes a config in its text, so that the rest stays as its author wrote it: comments, layout,
// and fields that the schema lacks.

import { isDeepStrictEqual } from 'node:util';
import type { ConfigFile } from './config-read.js';
import { CONFIG_SCHEMA, type Schema, type TritonConfig, type Type } from './config-schema.js';
import { fieldLines } from './config-write.js';
import type { Field, Value } from './parse.js';

type Message = Record<string, unknown>;
type Splice = [start: number, end: number, text: string];

/** Sets the top-level fields that `changes` has, and removes those that it has as undefined. */
export function editConfig({ text, fields, config }: ConfigFile, changes: TritonConfig): string {
  const source = text.endsWith('\n') || text === '' ? text : `${text}\n`;
  const splices = splicesOf(
    source,
    fields,
    source.length,
    CONFIG_SCHEMA,
    config,
    { ...config, ...changes },
    '',
  );
  if (splices.length === 0) return text;
  // From the end, so that the earlier places stay where they are.
  return splices
    .toReversed()
    .sort(([a], [b]) => b - a)
    .reduce(
      (edited, [start, end, piece]) => edited.slice(0, start) + piece + edited.slice(end),
      source,
    );
}

/** @param end Where the message's closing brace is, before which a new field goes. */
function splicesOf(
  source: string,
  fields: Field[],
  end: number,
  schema: Schema,
  old: Message,
  wanted: Message,
  indent: string,
): Splice[] {
  return Object.entries(schema).flatMap(([name, type]): Splice[] => {
    const linesOf = (value: unknown): string[] =>
      value === undefined ? [] : fieldLines(name, value, type);
    const lines = linesOf(wanted[name]);
    if (isDeepStrictEqual(lines, linesOf(old[name]))) return [];
    const own = fields.filter((field) => field.name === name);
    if (own.length === 0) {
      const lineStart = source.lastIndexOf('\n', end - 1) + 1;
      const block = lines.map((line) => `${indent}${line}\n`).join('');
      return source.slice(lineStart, end).trim()
        ? [[end, end, `\n${block}`]]
        : [[lineStart, lineStart, block]];
    }

    const values = own.flatMap((field) => field.values);
    const [olds, wanteds] = [old[name], wanted[name]].map((value) => [value ?? []].flat()) as [
      Message[],
      Message[],
    ];
    const inner = innerSchema(type, olds, wanteds);
    if (inner) {
      return values.flatMap((value, index) => {
        const { fields, end } = value as Extract<Value, { kind: 'message' }>;
        const depth = /[ \t]*/.exec(source.slice(source.lastIndexOf('\n', end) + 1))?.[0] ?? '';
        return splicesOf(
          source,
          fields,
          end,
          inner,
          olds[index] ?? {},
          wanteds[index] ?? {},
          `${depth}  `,
        );
      });
    }
    return own.map((field, index) => [
      field.start,
      field.end,
      index === 0 ? lines.join(`\n${indent}`) : '',
    ]);
  });
}

/** The schema of a field's messages, if they can be edited one by one and need not be written anew. */
function innerSchema(type: Type, olds: Message[], wanteds: Message[]): Schema | undefined {
  const item = typeof type === 'object' && 'list' in type ? type.list : type;
  const arePaired =
    olds.length === wanteds.length &&
    olds.every(({ name }, index) => name === wanteds[index]?.name);
  return arePaired && typeof item === 'object' && 'message' in item ? item.message : undefined;
}
