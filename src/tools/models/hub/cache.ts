// One model's folder in a cache of Hugging Face's layout, which Python reads and writes too:
//
//   blobs/<hash>                  each file's content
//   snapshots/<commit>/<name>     links to those
//   refs/<revision>               the commit that a branch or a tag last was
//
// A snapshot holds whichever files someone has asked for, and does not show what it lacks. So we add:
//
//   torchserve-node/<commit>.json       all the files of that commit
//   torchserve-node/<commit>/<name>     hard links to the graphs that have external data, and to that
//   torchserve-node/refs/<revision>     the last commit from which a whole ONNX model was fetched
//
// Everything appears by a rename, so processes that share a cache need no lock.

import {
  accessSync,
  constants,
  copyFileSync,
  existsSync,
  linkSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { getRepoFolderName } from '@huggingface/hub';
import { makeFolder } from '../../../formats/files/make-folder.js';
import { clearLeftovers } from '../../../formats/files/owned-folders.js';
import { scratchFolder } from '../archive/scratch.js';
import type { HubFile } from './listing.js';

const OWN = 'torchserve-node';

export const REFS = 'refs';
export const WHOLE_REFS = `${OWN}/refs`;
export type Refs = typeof REFS | typeof WHOLE_REFS;

export class ModelCache {
  private readonly dir: string;

  constructor(
    readonly root: string,
    id: string,
  ) {
    this.dir = join(root, getRepoFolderName({ type: 'model', name: id }));
    clearLeftovers(join(this.dir, OWN));
  }

  snapshot(commit: string): string {
    return join(this.dir, 'snapshots', commit);
  }

  commitOf(refs: Refs, revision: string): string | undefined {
    return readCommit(join(this.dir, refs, revision));
  }

  filesOf(commit: string): HubFile[] | undefined {
    try {
      return JSON.parse(readFileSync(join(this.dir, OWN, `${commit}.json`), 'utf8')) as HubFile[];
    } catch {
      return undefined;
    }
  }

  /** Another commit may have brought the same content. */
  blobOf({ hash, size }: HubFile): string | undefined {
    const path = hash && join(this.dir, 'blobs', hash);
    return path && isWhole(path, size) ? path : undefined;
  }

  /** Makes the folders that this file needs. Throws if it cannot be written there. */
  makeRoom(commit: string, { name }: HubFile): void {
    const link = join(this.snapshot(commit), name);
    for (const folder of [join(this.dir, OWN), join(this.dir, 'blobs'), dirname(link)]) {
      makeFolder(folder);
      accessSync(folder, constants.W_OK);
    }
  }

  /** A new path on the cache's file system. What is left there goes when this process ends. */
  partialPath(): string {
    makeFolder(join(this.dir, OWN));
    return join(scratchFolder(join(this.dir, OWN), '.fetching-'), 'part');
  }

  /** Returns the blob. One that another process added meanwhile may be in use, and stays. */
  addBlob(partial: string, file: HubFile & { hash: string }): string {
    const path = join(this.dir, 'blobs', file.hash);
    if (!this.blobOf(file)) renameSync(partial, path);
    return path;
  }

  /** Returns the file's path in the snapshot. */
  link(commit: string, name: string, blob: string): string {
    const [partial, path] = [this.partialPath(), join(this.snapshot(commit), name)];
    try {
      symlinkSync(relative(dirname(path), blob), partial);
    } catch {
      // Some file systems have no links.
      copyFileSync(blob, partial);
    }
    renameSync(partial, path);
    return path;
  }

  /** Returns a folder with these files, by their names. It is kept, since a new hard link looks like a change to a running worker. */
  gather(commit: string, paths: Map<string, string>): string {
    const folder = join(this.dir, OWN, commit);
    for (const [name, source] of paths) {
      const path = join(folder, name);
      if (isWhole(path, statSync(source).size)) continue;
      makeFolder(dirname(path));
      const partial = this.partialPath();
      try {
        linkSync(realpathSync(source), partial);
      } catch {
        copyFileSync(source, partial, constants.COPYFILE_FICLONE);
      }
      renameSync(partial, path);
    }
    return folder;
  }

  noteFiles(commit: string, files: HubFile[]): void {
    this.note(commit, `${OWN}/${commit}.json`, JSON.stringify(files));
  }

  noteCommit(refs: Refs, revision: string, commit: string): void {
    if (revision !== commit) this.note(commit, `${refs}/${revision}`, commit);
  }

  /** Drops a ref that this cache has no snapshot to move to. */
  forgetStale(refs: Refs, revision: string, commit: string): void {
    if (this.commitOf(refs, revision) === commit) return;
    try {
      rmSync(join(this.dir, refs, revision), { force: true });
    } catch {
      // It may be read-only.
    }
  }

  private note(commit: string, name: string, text: string): void {
    // To Python, a ref without its snapshot is a corrupt cache.
    if (!existsSync(this.snapshot(commit))) return;
    const path = join(this.dir, name);
    try {
      if (existsSync(path) && readFileSync(path, 'utf8') === text) return;
      const partial = this.partialPath();
      writeFileSync(partial, text);
      makeFolder(dirname(path));
      renameSync(partial, path);
    } catch {
      // A read-only cache still serves what it has.
    }
  }
}

export function readCommit(path: string): string | undefined {
  try {
    return /^\w+$/.exec(readFileSync(path, 'utf8').trim())?.[0];
  } catch {
    return undefined;
  }
}

export function isWhole(path: string, size: number): boolean {
  try {
    accessSync(path, constants.R_OK);
    return statSync(path).size === size;
  } catch {
    return false;
  }
}
