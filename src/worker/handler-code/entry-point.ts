// Turns each of TorchServe's handler shapes into the one form that the service calls.

import type { Exports } from './import.js';
import { isLent } from './host.js';
import type { Context } from '../../sdk/handler/context.js';
import { isDefined } from '../../sdk/handler/define.js';
import { isStream } from '../../sdk/handler/stream-result.js';

export interface EntryPoint {
  initialize(context: Context): unknown;
  handle(data: unknown[], context: Context): unknown;
  /** Whether a call may be left running beside later ones. */
  mayOverlap?: boolean;
  /** Whether a KServe v2 request goes through that envelope even where the server names none. */
  needsV2Envelope?: boolean;
}

type HandleFunction = (data: unknown[] | null, context: Context) => unknown;
type Class = new () => object;

export function entryPointOf(
  exports: Exports,
  exportName: string | undefined,
  file: string,
): EntryPoint {
  const [name, value] = chooseExport(exports, exportName, file);
  if (isClass(value)) return withMethods(new value(), `The class ${value.name || name} in ${file}`);
  if (typeof value === 'function') return fromFunction(value as HandleFunction);
  if (hasMethod(value, 'handle')) return withMethods(value, `The export "${name}" of ${file}`);
  throw new Error(
    `The export "${name}" of ${file} is not a function or a class; its type is ${typeof value}`,
  );
}

function chooseExport(
  exports: Exports,
  exportName: string | undefined,
  file: string,
): [string, unknown] {
  const names = Object.keys(exports);
  const found = `It exports ${names.join(', ') || 'nothing'}.`;
  if (exportName !== undefined) {
    if (names.includes(exportName)) return [exportName, exports[exportName]];
    throw new Error(`${file} has no export named "${exportName}". ${found}`);
  }
  if (names.includes('handle')) return ['handle', exports.handle];
  // In CommonJS the default export is the object of all the others.
  if (typeof exports.default === 'function' || hasMethod(exports.default, 'handle')) {
    return ['default', exports.default];
  }

  const classes = Object.entries(exports).filter(
    ([, value]) => isClass(value) && !isLent(value) && !(value.prototype instanceof Error),
  );
  const [only] = classes;
  if (!only) throw new Error(`${file} exports no handle function and no class. ${found}`);
  if (classes.every(([, value]) => value === only[1])) return only;
  throw new Error(
    `${file} exports several classes (${classes.map(([name]) => name).join(', ')}). ` +
      `Name one, as in "${file}:${only[0]}", or make it the default export.`,
  );
}

function fromFunction(handle: HandleFunction): EntryPoint {
  return {
    handle,
    mayOverlap: isDefined(handle),
    async initialize(context) {
      const result = await handle(null, context);
      // A generator's body runs only when it is iterated.
      if (isStream(result)) for await (const chunk of result) void chunk;
    },
  };
}

function withMethods(handler: object, subject: string): EntryPoint {
  if (!hasMethod(handler, 'handle'))
    throw new Error(`${subject} has no handle(data, context) method`);
  if (!hasMethod(handler, 'initialize'))
    throw new Error(`${subject} has no initialize(context) method`);
  return handler as EntryPoint;
}

function isClass(value: unknown): value is Class {
  if (typeof value !== 'function') return false;
  // Compilers that target old JavaScript write a class as a function with a prototype.
  return (
    /^class\b/.test(Function.prototype.toString.call(value)) || hasMethod(value.prototype, 'handle')
  );
}

function hasMethod(value: unknown, name: string): value is object {
  return typeof (value as Record<string, unknown> | null | undefined)?.[name] === 'function';
}
