// Edits a model's YAML config as text, so that its comments and its order stay. Each edit is read
// back, and a file whose layout defeats it is written anew from its values.

import { isDeepStrictEqual } from 'node:util';
import { dump } from 'js-yaml';
import { isRecord } from '../../formats/values/record.js';
import { parseYamlMapping } from '../../formats/values/yaml.js';

type Values = Record<string, unknown>;

/** Adds top-level keys that the text lacks. */
export function withKeys(text: string, added: Values): string {
  if (Object.keys(added).length === 0) return text;
  const values = { ...parseYamlMapping(text), ...added };
  return checked(`${text.trimEnd()}\n\n# Added by export.\n${dump(added)}`, values);
}

/** Adds keys to the `handler:` section, which the text has. */
export function withHandlerKeys(text: string, added: Values): string {
  if (Object.keys(added).length === 0) return text;
  const values = parseYamlMapping(text);
  const handler = { ...(values.handler as Values | null), ...added };
  const edited = text.replace(
    /^handler:.*\n(?=( +))/m,
    (line, indent: string) => line + dump(added).replace(/^(?=.)/gm, indent),
  );
  return checked(edited, { ...values, handler });
}

/** Gives these keys, at the top level or in a section, these plain values. */
export function withValues(text: string, given: Values, section?: string): string {
  const before = parseYamlMapping(text);
  const held = section === undefined ? before : (before[section] as Values | null | undefined);
  const values =
    section === undefined
      ? { ...before, ...given }
      : { ...before, [section]: { ...held, ...given } };
  const opening = new RegExp(`^${section}:.*\\n(?=( *))`, 'm');
  let edited = text.trim() === '' ? '' : `${text.trimEnd()}\n`;
  if (section !== undefined && !opening.test(edited)) edited += `${section}:\n`;
  for (const [key, value] of Object.entries(given)) {
    const line = `${key}: ${Array.isArray(value) ? `[${value.join(', ')}]` : String(value)}`;
    const own = new RegExp(
      `^(${section === undefined ? '' : `${section}:[^]*?\\n +`})${key}: *[^\\s#]+`,
      'm',
    );
    if (held && key in held) edited = edited.replace(own, `$1${line}`);
    else if (section === undefined) edited += `${line}\n`;
    else
      edited = edited.replace(
        opening,
        (first, indent: string) => `${first}${indent || '  '}${line}\n`,
      );
  }
  return checked(edited, values);
}

/** Turns a key, at the top level or in a section, into a comment. */
export function withoutKey(text: string, key: string, section?: string): string {
  const values = parseYamlMapping(text);
  const holder = section === undefined ? values : values[section];
  if (!isRecord(holder)) return text;
  const removed = { [key]: holder[key] };
  Reflect.deleteProperty(holder, key);
  // A section with no lines reads as null.
  if (section !== undefined && Object.keys(holder).length === 0) values[section] = null;

  const lines = text.split('\n');
  const opens = (line: string, name: string): boolean => line.trimStart().startsWith(`${name}:`);
  const from =
    section === undefined ? 0 : lines.findIndex((line) => line.startsWith(`${section}:`));
  const start = lines.findIndex(
    (line, at) => at >= from && opens(line, key) && depthOf(line) > 0 === (section !== undefined),
  );
  const depth = depthOf(lines[start] ?? '');
  // A list may stand as deep as its key.
  const isInside = (line: string): boolean => depthOf(line) > depth || /^\s*(- |#|$)/.test(line);
  const next = lines.findIndex((line, at) => at > start && !isInside(line));
  const edited = lines.map((line, at) =>
    at >= start && (next < 0 || at < next) && !/^\s*(#|$)/.test(line)
      ? `${line.slice(0, depth)}# ${line.slice(depth)}`
      : line,
  );
  const note = dump(section === undefined ? removed : { [section]: removed });
  return checked(edited.join('\n'), values, note.replace(/^(?=.)/gm, '# '));
}

const depthOf = (line: string): number => line.length - line.trimStart().length;

function checked(text: string, values: Values, note = ''): string {
  try {
    if (isDeepStrictEqual(parseYamlMapping(text), values)) return text;
  } catch {
    // The edit broke it.
  }
  return dump(values) + note;
}
