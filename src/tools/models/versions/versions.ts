// The layout of a versioned bundle: `<name>/<version>`, or `<name>/<version>.zip`. A version is a
// model directory with a `model.assets`, or that directory split into `server/` and `client/`.

import { closeSync, openSync, readdirSync, readSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { findHandlerFile, isFile } from '../../../formats/model-dir/handler-name.js';
import { MODEL_MANIFEST } from '../../../formats/model-dir/manifest.js';
import { findOnnxFile } from '../../../formats/model-dir/model-file.js';

export const ASSETS_FILE = 'model.assets';
export const SERVER_FOLDER = 'server';
export const CLIENT_FOLDER = 'client';

export interface Version {
  /** Timestamps are common as versions, and some are beyond 2^53. */
  number: bigint;
  path: string;
}

export function versionNumber(fileName: string): bigint | undefined {
  const [, digits] = /^(\d+)(?:\.zip)?$/i.exec(fileName) ?? [];
  return digits === undefined ? undefined : BigInt(digits);
}

/** Whatever is named like a version, the latest first. A folder comes before its zip. */
export function listVersions(dir: string): Version[] {
  return namesIn(dir)
    .flatMap((name) => {
      const number = versionNumber(name);
      return number === undefined ? [] : { number, path: join(dir, name) };
    })
    .sort((a, b) => Number(b.number - a.number));
}

export function isSplitVersion(dir: string): boolean {
  return isFile(join(dir, CLIENT_FOLDER, ASSETS_FILE)) && !isModelItself(dir);
}

export function isVersion(dir: string): boolean {
  return isFile(join(dir, ASSETS_FILE)) || isSplitVersion(dir);
}

/** Tells a version's zip from a model's own data without opening it: a zip ends with its list of names. */
export function isZippedVersion(path: string): boolean {
  if (!/^\d+\.zip$/i.test(basename(path)) || !isFile(path)) return false;
  const { size } = statSync(path);
  const end = Buffer.alloc(Math.min(size, 2 ** 20));
  const file = openSync(path, 'r');
  try {
    readSync(file, end, 0, end.length, size - end.length);
  } finally {
    closeSync(file);
  }
  return end.includes(ASSETS_FILE);
}

/** Whether this is a bundle's `<name>` folder. A model may have numbered folders and zips of its own. */
export function holdsVersions(dir: string): boolean {
  const isPresent = ({ path }: Version): boolean => isZippedVersion(path) || isVersion(path);
  return listVersions(dir).some(isPresent) && !isModelItself(dir);
}

export function isModelItself(dir: string): boolean {
  return (
    namesIn(dir).length > 0 &&
    Boolean(
      isFile(join(dir, MODEL_MANIFEST)) || findHandlerFile(dir, 'handler') || findOnnxFile(dir),
    )
  );
}

/** The `<name>` folders in a `<project>` folder, or in the folder of projects. */
export function bundlesBelow(dir: string, depth = 2): string[] {
  if (holdsVersions(dir)) return [dir];
  if (depth === 0) return [];
  return namesIn(dir)
    .filter((name) => !name.startsWith('.'))
    .flatMap((name) => bundlesBelow(join(dir, name), depth - 1));
}

/** A model store may hold a folder that is not ours to read, such as `lost+found`. */
function namesIn(dir: string): string[] {
  try {
    return readdirSync(dir).sort();
  } catch (error) {
    if (['ENOENT', 'ENOTDIR', 'EACCES'].includes((error as NodeJS.ErrnoException).code ?? ''))
      return [];
    throw error;
  }
}

export function isFolder(path: string): boolean {
  try {
    return statSync(path).isDirectory();
  } catch {
    return false;
  }
}
