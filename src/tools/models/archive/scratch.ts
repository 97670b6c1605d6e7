import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { join } from 'node:path';

const folders: string[] = [];

/** A new folder that is removed when this process exits. */
export function scratchFolder(parent = tmpdir(), prefix = 'torchserve-node-'): string {
  const folder = realpathSync(mkdtempSync(join(parent, prefix)));
  removeAtExit(folder);
  return folder;
}

export function removeAtExit(path: string): void {
  if (folders.length === 0) {
    process.once('exit', () => {
      for (const folder of folders) rmSync(folder, { recursive: true, force: true });
    });
  }
  folders.push(path);
}

/** Where downloads are kept for this user. */
export function cacheFolder(): string {
  const { TORCHSERVE_NODE_CACHE: chosen, XDG_CACHE_HOME: base } = process.env;
  return chosen || join(base || join(homedir(), '.cache'), 'torchserve-node');
}
