// What the `handler` of a manifest or a load message refers to: `file[.ext][:export]`, or a built-in.

import { statSync } from 'node:fs';
import { basename, extname, resolve } from 'node:path';

export const HANDLER_EXTENSIONS = ['.ts', '.mts', '.js', '.mjs', '.cjs'];

export interface HandlerName {
  file: string;
  exportName: string | undefined;
}

export function parseHandlerName(name: string): HandlerName {
  const [file, exportName, ...rest] = name.split(':');
  if (!file?.trim() || file.endsWith('/') || exportName?.trim() === '' || rest.length > 0) {
    throw new Error(
      `Malformed handler name ${JSON.stringify(name)}: expected a file or a built-in's name, with an optional ":export"`,
    );
  }
  return { file, exportName };
}

/** The TypeScript or JavaScript file that `file` names. A folder that leads nowhere is dropped. */
export function findHandlerFile(dir: string, file: string): string | undefined {
  return findWithExtension(dir, file, HANDLER_EXTENSIONS);
}

export function isPythonHandler(dir: string, file: string): boolean {
  return file.endsWith('.py') || findWithExtension(dir, file, ['.py']) !== undefined;
}

function findWithExtension(dir: string, file: string, extensions: string[]): string | undefined {
  const suffixes = extensions.includes(extname(file)) ? [''] : extensions;
  return [file, basename(file)]
    .flatMap((stem) => suffixes.map((suffix) => resolve(dir, stem + suffix)))
    .find(isFile);
}

export function isFile(path: string): boolean {
  try {
    return statSync(path).isFile();
  } catch {
    return false;
  }
}
