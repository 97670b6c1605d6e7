// One commit of a hub model. Every file of a model comes through one of these, so none is from another commit.

import { symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { makeFolder } from '../../../formats/files/make-folder.js';
import { scratchFolder } from '../archive/scratch.js';
import { addressText, type HubAddress } from './address.js';
import { REFS, WHOLE_REFS } from './cache.js';
import type { HubFile } from './listing.js';
import type { Commit, ModelStore } from './store.js';

/** The hub cannot be asked for something that no cache has. */
export class NotCached extends Error {}

export class Snapshot {
  readonly commit: string;
  readonly isListed: boolean;
  private readonly files: Map<string, HubFile>;

  constructor(
    readonly address: HubAddress,
    { commit, files, isListed }: Commit,
    private readonly store: ModelStore,
    readonly isOnline: boolean,
  ) {
    this.commit = commit;
    this.isListed = isListed;
    this.files = new Map(files.map((file) => [file.name, file]));
  }

  get names(): string[] {
    return [...this.files.keys()];
  }

  has(name: string): boolean {
    return this.files.has(name);
  }

  /** Whether it has the file, and that can be had now. */
  canGet(name: string): boolean {
    const file = this.files.get(name);
    return !!file && (this.isOnline || !!this.store.find(this.commit, file));
  }

  /** The file's path on this machine. */
  async get(name: string): Promise<string> {
    const { address, commit, store } = this;
    const file = this.files.get(name);
    if (!this.isOnline) {
      const path = file && store.find(commit, file);
      if (!path) throw new NotCached(`the cached copy lacks ${name}`);
      return path;
    }
    if (!file) throw new Error(`${addressText(address)} needs ${name}, and has no such file`);
    const path = await store.fetch(commit, file);
    store.noteFiles(commit, [...this.files.values()]);
    store.noteCommit(REFS, address.revision, commit);
    return path;
  }

  /** Gets a file, and makes a link to it. */
  async link(name: string, path: string): Promise<void> {
    const target = await this.get(name);
    makeFolder(dirname(path));
    symlinkSync(target, path);
  }

  /** Gets files, and returns a folder that has them by their names, and not as symbolic links. */
  async gather(names: string[]): Promise<string> {
    const paths = new Map<string, string>();
    for (const name of names) paths.set(name, await this.get(name));
    return this.store.gather(this.commit, paths);
  }

  /** Links to those of these files that it has, in a folder that lasts until this process exits. */
  async folderWith(names: readonly string[]): Promise<string> {
    const dir = scratchFolder();
    for (const name of new Set(names)) if (this.has(name)) await this.link(name, join(dir, name));
    return dir;
  }

  /** Offline, this commit is used if a later one was fetched only in part. */
  noteWhole(): void {
    if (this.isOnline) this.store.noteCommit(WHOLE_REFS, this.address.revision, this.commit);
  }
}
