// Which number a new version gets. Of two exports, only one can hold the claim `.writing-<number>`,
// and only that one may write the number, in any form.

import { accessSync, constants, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { isModelItself, listVersions } from '../models/versions/versions.js';
import { freeIfAbandoned, tryClaim } from '../../formats/files/claim.js';
import { makeFolder } from '../../formats/files/make-folder.js';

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
  makeFolder(home);
  // A folder that cannot be listed would seem to have no versions.
  accessSync(home, constants.R_OK);
  for (const name of readdirSync(home))
    if (/^\.writing-\d+$/.test(name)) freeIfAbandoned(join(home, name));
  for (let number = wanted ?? (listVersions(home)[0]?.number ?? 0n) + 1n; ; number++) {
    const path = join(home, `.writing-${number}`);
    const claim = tryClaim(path);
    if (!claim) {
      const message = `version ${number} is being written by another export. If none is running, remove ${path}`;
      if (wanted !== undefined) throw new Error(`The ${message}`);
      console.error(`warning: ${message}`);
      continue;
    }
    // Another export may have finished this number, and left, since the versions were listed.
    checkVersionIsFree(home, wanted);
    if (!listVersions(home).some((version) => version.number === number))
      return { version: String(number), workspace: claim.workspace };
  }
}
