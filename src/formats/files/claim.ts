// A lock between processes, which a killed holder does not keep. It is a folder with the holder's own
// folder inside. It is taken by a rename, which fails unless the target is absent or empty. It is freed
// by removing the holder's folder by name, so no one can free a later holder's claim by mistake.

import { mkdirSync, renameSync, rmdirSync, rmSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { adopt, clearLeftovers, ownedFolder } from './owned-folders.js';

/** Others wait for a claim, so a holder that cannot be seen gets less time than a leftover's owner. */
const SILENCE_MS = 10 * 60_000;

export interface Claim {
  /** An empty folder, which lasts as long as the claim. */
  workspace: string;
  /** Exiting does this too. */
  release: () => void;
}

/** Undefined if a process that is running holds it. */
export function tryClaim(path: string): Claim | undefined {
  if (!freeIfAbandoned(path)) return undefined;
  const offer = ownedFolder(dirname(path), '.claiming-');
  const workspace = join(path, basename(offer));
  try {
    mkdirSync(join(offer, basename(offer)));
    renameSync(offer, path);
  } catch (error) {
    rmSync(offer, { recursive: true, force: true });
    if (isOccupied(error)) return undefined;
    throw error;
  }
  adopt(workspace);
  const release = (): void => {
    rmSync(workspace, { recursive: true, force: true });
    removeIfEmpty(path);
  };
  process.once('exit', release);
  return { workspace, release };
}

/** Returns false if it is still held. */
export function freeIfAbandoned(path: string): boolean {
  clearLeftovers(path, SILENCE_MS);
  return removeIfEmpty(path);
}

function removeIfEmpty(path: string): boolean {
  try {
    rmdirSync(path);
    return true;
  } catch (error) {
    return !isOccupied(error);
  }
}

const isOccupied = (error: unknown): boolean =>
  ['ENOTEMPTY', 'EEXIST'].includes((error as NodeJS.ErrnoException).code ?? '');
