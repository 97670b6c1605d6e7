import { existsSync, mkdirSync, statSync } from 'node:fs';
import { dirname, resolve } from 'node:path';

/**
 * Makes a folder and those above it, unless it is there. Node's recursive `mkdir` never returns where
 * a folder exists and answers ENOENT to a new entry, as /proc and a deleted working directory do.
 */
export function makeFolder(path: string, mode?: number): void {
  try {
    makeEach(resolve(path), mode);
  } catch (cause) {
    throw new Error(`Cannot make the folder ${path}: ${(cause as Error).message}`, { cause });
  }
}

function makeEach(path: string, mode?: number): void {
  if (!existsSync(path)) {
    makeEach(dirname(path));
    try {
      mkdirSync(path, { mode });
    } catch (error) {
      // Another process may have been quicker.
      if (!existsSync(path)) throw error;
    }
  }
  if (!statSync(path).isDirectory()) throw new Error(`${path} is a file, not a folder`);
}
