// Which number a new version gets. Making a folder either succeeds or fails as a whole, so of two
// exports only one can make `.writing-<number>`, and only that one may write the number, in any form.

import { accessSync, constants, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { removeAtExit } from '../models/archive/scratch.js';
import { isModelItself, listVersions } from '../models/versions/versions.js';

export interface Claim {
  version: string;
  /** An empty folder beside the versions, which is removed when this process exits. */
  workspace: string;
}

/** Fails before any work is done if the version could not be added to `home`. */
export function checkVersionIsFree(home: string, wanted: bigint | undefined): void {
  if (isModelItself(home)) {
    throw new Error(
      `${home} is a model itself, so versions inside it would never be served. Choose another --name.`,
    );
  }
  const existing = listVersions(home).find(({ number }) => number === wanted);
  if (existing) {
    throw new Error(
      `${existing.path} already exists, and a version is never overwritten. Leave --model-version out to get the next number.`,
    );
  }
}

export function claimVersion(home: string, wanted: bigint | undefined): Claim {
  mkdirSync(home, { recursive: true });
  // A folder that cannot be listed would seem to have no versions.
  accessSync(home, constants.R_OK);
  for (let number = wanted ?? (listVersions(home)[0]?.number ?? 0n) + 1n; ; number++) {
    const workspace = join(home, `.writing-${number}`);
    if (!makeFolder(workspace)) {
      const message = `version ${number} is being written by another export. If that was killed, remove ${workspace}`;
      if (wanted !== undefined) throw new Error(`The ${message}`);
      console.error(`warning: ${message}`);
      continue;
    }
    removeAtExit(workspace);
    // Another export may have finished this number, and left, since the versions were listed.
    checkVersionIsFree(home, wanted);
    if (!listVersions(home).some((version) => version.number === number))
      return { version: String(number), workspace };
  }
}

function makeFolder(path: string): boolean {
  try {
    mkdirSync(path);
    return true;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'EEXIST') return false;
    throw error;
  }
}
