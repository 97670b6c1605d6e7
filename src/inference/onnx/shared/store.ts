// Where packed models lie. Each has a folder, named by its key, with a folder in it for each worker
// that uses it. One that has no such worker is removed by the next that looks.

import { lstatSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { clearLeftovers, ownedFolder } from '../../../formats/files/owned-folders.js';
import { makeFolder } from '../../../formats/files/make-folder.js';
import { SHARED_WEIGHTS_VARIABLE } from '../../../formats/model-dir/settings.js';

const KEY = /^[\da-f]{32}$/;
const USER = '.using-';
const SWEEP_EVERY_MS = 30_000;
/** For a worker in another container, whose process cannot be seen. */
const SILENCE_MS = 10 * 60_000;

const homes = new Set<string>();
const entered = new Set<string>();

/**
 * The folder for this key, which is kept for as long as this process lives.
 *
 * @param unpacked The model's folder, if the frontend removes that when the model is unregistered.
 */
export function enterFolder(key: string, unpacked: string | undefined): string {
  const user = process.geteuid?.();
  const chosen = process.env[SHARED_WEIGHTS_VARIABLE];
  const home =
    unpacked && !chosen
      ? join(unpacked, '.shared-weights')
      : join(chosen || tmpdir(), `torchserve-node-weights-${user ?? 0}`);
  const folder = join(home, key);
  if (entered.has(folder) && lstatSync(folder, { throwIfNoEntry: false })) return folder;

  makeFolder(home, 0o700);
  // Whoever can write there decides the model's answers.
  const stats = lstatSync(home);
  if (!stats.isDirectory() || stats.uid !== user || stats.mode & 0o022)
    throw new Error(`${home} is not a folder that only this user can write to`);
  makeFolder(folder);
  ownedFolder(folder, USER);
  entered.add(folder);
  if (!homes.has(home)) setInterval(sweep, SWEEP_EVERY_MS, home).unref();
  homes.add(home);
  sweep(home);
  return folder;
}

function sweep(home: string): void {
  for (const key of namesIn(home).filter((name) => KEY.test(name))) {
    const folder = join(home, key);
    clearLeftovers(folder, SILENCE_MS);
    try {
      if (!namesIn(folder).some((name) => name.startsWith(USER)))
        rmSync(folder, { recursive: true });
    } catch {
      // Another worker is removing it, or has just entered it.
    }
  }
}

function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch {
    return [];
  }
}
