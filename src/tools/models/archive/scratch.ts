import { homedir, tmpdir } from 'node:os';
import { join } from 'node:path';
import { ownedFolder, type Prefix } from '../../../formats/files/owned-folders.js';

/** A new folder that is removed when this process exits, or by a later command if it is killed. */
export function scratchFolder(parent = tmpdir(), prefix: Prefix = 'tsn-'): string {
  return ownedFolder(parent, prefix);
}

/** Where downloads are kept for this user. */
export function cacheFolder(): string {
  const { TORCHSERVE_NODE_CACHE: chosen, XDG_CACHE_HOME: base } = process.env;
  return chosen || join(base || join(homedir(), '.cache'), 'torchserve-node');
}
