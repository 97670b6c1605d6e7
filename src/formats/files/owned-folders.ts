// Folders that last as long as their process. SIGKILL skips its exit hooks, so each folder's name
// says whose it is, and a later process removes those whose owner has ended.

import { lstatSync, mkdtempSync, readdirSync, realpathSync, rmSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { OWNER, stateOf, thisOwner } from './owner.js';

/** The first is for the system's temporary folder, and the others are hidden among a user's files. */
export type Prefix = 'tsn-' | `.${string}-`;

const NAME = new RegExp(`^(?:tsn|\\.[a-z]+)-(${OWNER.source})-[\\dA-Za-z]{6}$`);
/** An owner shows those who cannot see its process that it lives, by touching its folders. */
const TOUCH_EVERY_MS = 30_000;
const DAY_MS = 24 * 3600_000;

const own: string[] = [];
const cleared = new Set<string>();

/** A new folder that is removed when this process exits, or else by a later one that makes one there. */
export function ownedFolder(parent: string, prefix: Prefix): string {
  if (!cleared.has(parent)) clearLeftovers(parent);
  cleared.add(parent);
  let folder: string;
  try {
    folder = realpathSync(mkdtempSync(join(parent, `${prefix}${thisOwner()}-`)));
  } catch (cause) {
    throw new Error(`Cannot write in ${parent}: ${(cause as Error).message}`, { cause });
  }
  adopt(folder);
  return folder;
}

/** Takes charge of one of this process's folders, in the place that it was moved to. */
export function adopt(folder: string): void {
  if (own.push(folder) > 1) return;
  process.once('exit', () => own.forEach(remove));
  setInterval(() => own.forEach(touch), TOUCH_EVERY_MS).unref();
}

/** @param silenceMs After how long without a touch an owner that cannot be seen counts as ended. */
export function clearLeftovers(parent: string, silenceMs = DAY_MS): void {
  for (const name of attempt(() => readdirSync(parent)) ?? []) {
    const [, owner] = NAME.exec(name) ?? [];
    const stats = owner && attempt(() => lstatSync(join(parent, name)));
    if (!stats || !stats.isDirectory()) continue;
    // Anyone can write in the temporary folder, and could swap a link in while theirs is removed.
    if (name.startsWith('tsn-') && stats.uid !== process.geteuid?.()) continue;
    const state = stateOf(owner);
    if (state === 'ended' || (state === 'unknown' && Date.now() - stats.mtimeMs > silenceMs))
      remove(join(parent, name));
  }
}

function remove(folder: string): void {
  // A child that is dying may still add a file.
  attempt(() => rmSync(folder, { recursive: true, force: true, maxRetries: 2 }));
}

function touch(folder: string): void {
  attempt(() => utimesSync(folder, new Date(), new Date()));
}

/** Tidying never fails a command: the folder may be another user's, or just have been removed. */
function attempt<Result>(step: () => Result): Result | undefined {
  try {
    return step();
  } catch {
    return undefined;
  }
}
