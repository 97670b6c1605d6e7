// The places on this machine where a hub model's files may be, and which of them takes a new one.

import { constants, copyFileSync, existsSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { globSync } from 'tinyglobby';
import { cacheFolder, scratchFolder } from '../archive/scratch.js';
import { isCommit, USUAL_REVISION } from './address.js';
import { isWhole, ModelCache, readCommit, REFS, WHOLE_REFS, type Refs } from './cache.js';
import { download, hashIfIntact } from './download.js';
import type { HubFile } from './listing.js';
import { standardCache } from './settings.js';

const LASTING_CACHES = 2;

export interface Commit {
  commit: string;
  files: HubFile[];
  /** Whether those are the hub's list of its files, and not only the ones that are here. */
  isListed: boolean;
}

export class ModelStore {
  /** The standard one, and then those that stand in for it when it is read-only. */
  readonly caches: [ModelCache, ...ModelCache[]];
  /** Earlier releases kept plain files in `<commit>/`, and the last commit in `latest`. */
  private readonly earlier: string;
  private hasWarned = false;

  constructor(private readonly id: string) {
    const spare = resolve(cacheFolder(), 'huggingface');
    this.caches = [new ModelCache(standardCache(), id), new ModelCache(spare, id)];
    this.earlier = resolve(cacheFolder(), 'hub', id);
  }

  filesOf(commit: string): HubFile[] | undefined {
    return this.caches.map((cache) => cache.filesOf(commit)).find(Boolean);
  }

  /** The commits that a revision was when we fetched from it, the likeliest to be current first. */
  knownCommits(revision: string): Commit[] {
    const known = this.commitsOf(revision).flatMap((commit) => {
      const files = this.filesOf(commit);
      return files ? [{ commit, files, isListed: true }] : [];
    });
    const commit =
      revision === USUAL_REVISION ? readCommit(join(this.earlier, 'latest')) : revision;
    const files = commit ? filesIn(join(this.earlier, commit)) : [];
    return commit && files.length > 0 ? [...known, { commit, files, isListed: false }] : known;
  }

  /** Snapshots that only another program has written, as far as they go. */
  foreignCommits(revision: string): Commit[] {
    return this.commitsOf(revision)
      .filter((commit) => !this.filesOf(commit))
      .map((commit) => ({
        commit,
        files: filesIn(this.caches[0].snapshot(commit)),
        isListed: false,
      }));
  }

  noteFiles(commit: string, files: HubFile[]): void {
    for (const cache of this.caches) cache.noteFiles(commit, files);
  }

  noteCommit(refs: Refs, revision: string, commit: string): void {
    for (const cache of this.caches) cache.noteCommit(refs, revision, commit);
    // A stand-in's ref outranks the standard cache's.
    for (const standIn of this.caches.slice(1)) standIn.forgetStale(refs, revision, commit);
  }

  /** The file's path, if it is here. */
  find(commit: string, file: HubFile): string | undefined {
    return (
      this.inSnapshot(commit, file) ??
      this.caches.map((cache) => cache.blobOf(file)).find(Boolean) ??
      this.inEarlier(commit, file)
    );
  }

  /** The file's path. It is downloaded only if it is nowhere here. */
  async fetch(commit: string, file: HubFile): Promise<string> {
    const cached = this.inSnapshot(commit, file);
    if (cached) return cached;
    const cache = this.write((each) => (each.makeRoom(commit, file), each));
    const blob = cache.blobOf(file) ?? (await this.addBlob(cache, commit, file));
    return cache.link(commit, file.name, blob);
  }

  /** @param paths Where each file is, by its name. */
  gather(commit: string, paths: Map<string, string>): string {
    const earlier = join(this.earlier, commit);
    if ([...paths].every(([name, path]) => path === join(earlier, name))) return earlier;
    return this.write((cache) => cache.gather(commit, paths));
  }

  private async addBlob(cache: ModelCache, commit: string, file: HubFile): Promise<string> {
    const [partial, copy] = [cache.partialPath(), this.find(commit, file)];
    let hash = copy && (await hashIfIntact(copy, file));
    if (copy && hash) copyFileSync(copy, partial, constants.COPYFILE_FICLONE);
    else hash = await download(this.id, commit, file, partial);
    return cache.addBlob(partial, { ...file, hash });
  }

  private commitsOf(revision: string): string[] {
    if (isCommit(revision)) return [revision];
    // A stand-in is written to only while the standard cache cannot be, so it is the later.
    const commits = ([REFS, WHOLE_REFS] as const).flatMap((refs) =>
      this.caches.toReversed().flatMap((cache) => cache.commitOf(refs, revision) ?? []),
    );
    return [...new Set(commits)];
  }

  private inSnapshot(commit: string, { name, size }: HubFile): string | undefined {
    return this.caches
      .map((cache) => join(cache.snapshot(commit), name))
      .find((path) => isWhole(path, size));
  }

  private inEarlier(commit: string, { name, size }: HubFile): string | undefined {
    const path = join(this.earlier, commit, name);
    return isWhole(path, size) ? path : undefined;
  }

  /** In the first cache that allows it, or else in a temporary one. */
  private write<Result>(step: (cache: ModelCache) => Result): Result {
    let refusal: string | undefined;
    for (let index = 0; ; index++) {
      const cache = (this.caches[index] ??= new ModelCache(scratchFolder(), this.id));
      try {
        const result = step(cache);
        if (refusal && !this.hasWarned) {
          this.hasWarned = true;
          console.error(
            `warning: the cache ${this.caches[0].root} cannot be written to, so what it lacks goes to ${cache.root}. ${refusal}`,
          );
        }
        return result;
      } catch (error) {
        if (index === LASTING_CACHES) throw error;
        refusal ??= (error as Error).message;
      }
    }
  }
}

function filesIn(dir: string): HubFile[] {
  if (!existsSync(dir)) return [];
  return globSync('**', { cwd: dir }).map((name) => ({
    name,
    size: statSync(join(dir, name)).size,
  }));
}
