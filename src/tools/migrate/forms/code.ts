// A form is tried by running the very text that would go into handler.ts.

import { compileFunction } from 'node:vm';
import * as core from '../../../public/index.js';
import * as onnx from '../../../public/onnx.js';
import * as text from '../../../public/text.js';
import * as vision from '../../../public/vision.js';

export const LIBRARY = {
  'torchserve-node': core,
  'torchserve-node/onnx': onnx,
  'torchserve-node/text': text,
  'torchserve-node/vision': vision,
};

/** Values by the names that the code has for them. */
export type Scope = Record<string, unknown>;

/** The result of code that threw. */
export const REFUSED = Symbol('refused');

const EXPORTS: Scope = { ...core, ...onnx, ...text, ...vision };
const compiled = new Map<string, (scope: Scope) => Promise<unknown>>();

export async function runStatements(code: string, scope: Scope): Promise<unknown> {
  const source = `return async ({ ${Object.keys(scope).join(', ')} }) => {\n${code}\n};`;
  let run = compiled.get(source);
  if (!run) {
    const make = compileFunction(source, Object.keys(EXPORTS)) as (
      ...all: unknown[]
    ) => typeof run & object;
    compiled.set(source, (run = make(...Object.values(EXPORTS))));
  }
  return run(scope).catch(() => REFUSED);
}

export const valueOf = (expression: string, scope: Scope): Promise<unknown> =>
  runStatements(`return ${expression};`, scope);

/** Whether the code has this name outside its strings and comments. */
export function mentions(code: string, name: string): boolean {
  const bare = code.replace(/\/\/.*|\/\*[^]*?\*\/|'(?:\\.|[^'\\])*'|`(?:\\.|[^`\\])*`/g, (part) =>
    part.startsWith('`') ? (part.match(/\$\{.*?\}/g)?.join('') ?? '') : '',
  );
  return new RegExp(`(?<![\\w$]|[^.]\\.)${name}\\b(?!:)`).test(bare);
}

export function literalOf(value: unknown): string {
  if (typeof value === 'string')
    return `'${JSON.stringify(value)
      .slice(1, -1)
      .replace(/\\.|'/g, (part) => ({ '\\"': '"', "'": "\\'" })[part] ?? part)}'`;
  if (Array.isArray(value)) return `[${value.map(literalOf).join(', ')}]`;
  if (typeof value !== 'object' || value === null) return String(value);
  const entries =
    value instanceof Map ? [...(value as Map<string, unknown>)] : Object.entries(value);
  return objectOf(entries.map(([key, item]) => [key, literalOf(item)]));
}

const isName = (key: string): boolean => /^[A-Za-z_]\w*$/.test(key) && key !== '__proto__';

export function objectOf(entries: [key: string, code: string][]): string {
  const parts = entries.map(([key, code]) =>
    key === code ? key : `${isName(key) ? key : `[${literalOf(key)}]`}: ${code}`,
  );
  return parts.length > 0 ? `{ ${parts.join(', ')} }` : '{}';
}

export const memberOf = (owner: string, key: string): string =>
  isName(key) ? `${owner}.${key}` : `${owner}[${literalOf(key)}]`;

/** Fixed texts with an expression between each two. */
export function templateOf(texts: readonly string[], holes: readonly string[]): string {
  if (holes.length === 1 && texts.every((part) => part === '')) return holes[0] as string;
  const escaped = (part: string): string =>
    JSON.stringify(part)
      .slice(1, -1)
      .replace(/\\.|`|\$(?=\{)/g, (found) =>
        found === '\\"' ? '"' : found.length === 1 ? `\\${found}` : found,
      );
  return `\`${texts.map((part, at) => escaped(part) + (at < holes.length ? `\${${holes[at]?.replace(/^String\((\w+)\)$/, '$1')}}` : '')).join('')}\``;
}

/** Declares those of the names that the code needs, in their order. */
export function declarationsFor(
  code: string,
  names: readonly (readonly [string, string])[],
): string[] {
  return names.reduceRight<string[]>(
    (lines, [name, value]) =>
      mentions([...lines, code].join('\n'), name) ? [`const ${name} = ${value};`, ...lines] : lines,
    [],
  );
}
