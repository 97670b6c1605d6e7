import { existsSync, statSync } from 'node:fs';
import { basename } from 'node:path';
import { globSync } from 'tinyglobby';
import type { Contents } from './archive/contents.js';

/**
 * Adds a comma list of files, folders and globs as `torch-model-archiver` does: each file at the
 * root, and each folder's contents there too.
 */
export function addExtraFiles(contents: Contents, list: string): void {
  for (const pattern of list
    .split(',')
    .map((item) => item.trim())
    .filter(Boolean)) {
    for (const path of pathsOf(pattern)) {
      if (statSync(path).isDirectory()) contents.addFolder(path);
      else contents.add(basename(path), { path });
    }
  }
}

function pathsOf(pattern: string): string[] {
  if (existsSync(pattern)) return [pattern];
  if (!/[*?]|\[.*]/.test(pattern)) throw new Error(`The extra file ${pattern} does not exist`);
  // Python's glob has no `**`, braces or groups.
  const plain = pattern.replace(/\*{2,}/g, '*').replace(/[(){}]/g, '\\$&');
  const paths = globSync(plain, { onlyFiles: false, expandDirectories: false, absolute: true });
  if (paths.length === 0) console.error(`warning: ${pattern} matches no file`);
  return paths.sort();
}
