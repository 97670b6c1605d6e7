// From any form of a versioned bundle to one model directory.

import { realpathSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { Contents } from '../archive/contents.js';
import { archiveStem, extractModel } from '../archive/extract.js';
import { isFile } from '../../../formats/model-dir/handler-name.js';
import { readManifest } from '../../../formats/model-dir/manifest.js';
import { scratchFolder } from '../archive/scratch.js';
import {
  ASSETS_FILE,
  CLIENT_FOLDER,
  holdsVersions,
  isFolder,
  isSplitVersion,
  isVersion,
  listVersions,
  SERVER_FOLDER,
  versionNumber,
} from './versions.js';

export interface OpenVersion {
  dir: string;
  /** The number that it is kept under, else its manifest's. */
  version: string;
}

/**
 * Opens a version, or the latest of several. Undefined if `dir` is no bundle.
 *
 * @param origin The archive that `dir` was unpacked from, if any.
 */
export async function openVersion(dir: string, origin = dir): Promise<OpenVersion | undefined> {
  if (holdsVersions(dir)) return openLatest(dir, origin);
  if (basename(dir) === CLIENT_FOLDER && isSplitVersion(dirname(dir)))
    return openVersion(dirname(dir), origin === dir ? dirname(dir) : origin);
  if (!isVersion(dir)) return undefined;

  const whole = isSplitVersion(dir) ? joinHalves(dir) : dir;
  const model = readManifest(whole)?.model;
  const missing = [model?.serializedFile, model?.configFile].find(
    (name) => name && !isFile(join(whole, name)),
  );
  if (missing) throw new Error(`${origin} is incomplete: it has no ${missing}`);
  // A version that was copied to a new number, as in a rollback, is served as that number.
  const number = versionNumber(basename(realpathSync(origin))) ?? versionNumber(basename(origin));
  return { dir: whole, version: String(number ?? model?.modelVersion ?? '1.0') };
}

/** An earlier version never stands in for a broken one: it would be served unnoticed. */
async function openLatest(dir: string, origin: string): Promise<OpenVersion | undefined> {
  const [latest] = listVersions(dir);
  if (!latest) return undefined;
  const { number, path } = latest;
  const folder = archiveStem(path) === undefined ? path : await extractModel(path, scratchFolder());
  const opened = isVersion(folder) ? await openVersion(folder, path) : undefined;
  if (!opened) {
    throw new Error(
      `${basename(path)}, the latest version in ${origin}, has no ${ASSETS_FILE}. Finish copying it, remove it, or name another version.`,
    );
  }
  console.error(`Using version ${number} of ${origin}`);
  return { ...opened, version: String(number) };
}

/** A folder of links. The client's manifest is the whole model's, and replaces the server's. */
function joinHalves(dir: string): string {
  const [contents, client] = [new Contents(), new Contents()];
  if (isFolder(join(dir, SERVER_FOLDER))) contents.addFolder(join(dir, SERVER_FOLDER));
  client.addFolder(join(dir, CLIENT_FOLDER));
  for (const [name, content] of client.entries) contents.replace(name, content);
  const whole = scratchFolder();
  contents.writeFolder(whole, 'link');
  return whole;
}
