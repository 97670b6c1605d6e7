// Chooses the commit to use: the hub's, or else one that was fetched before.

import { addressText, isCommit, type HubAddress } from './address.js';
import { HubFailure, withRetries } from './failures.js';
import { commitOf, filesOf } from './listing.js';
import { offlineVariable } from './settings.js';
import { NotCached, Snapshot } from './snapshot.js';
import { ModelStore, type Commit } from './store.js';

/** Without the hub, `use` is tried on each cached commit, until one has all the files that it asks for. */
export async function withSnapshot<Result extends object | string>(
  address: HubAddress,
  use: (snapshot: Snapshot) => Promise<Result>,
): Promise<Result> {
  const { id, revision } = address;
  const store = new ModelStore(id);
  let lack: string | undefined;

  async function useCached(commits: Commit[], warning?: string): Promise<Result | undefined> {
    for (const found of commits) {
      try {
        const result = await use(new Snapshot(address, found, store, false));
        if (warning) console.error(`${warning} (commit ${found.commit.slice(0, 7)})`);
        return result;
      } catch (error) {
        if (!(error instanceof NotCached)) throw error;
        lack ??= error.message;
      }
    }
    return undefined;
  }

  const variable = offlineVariable();
  if (variable) {
    const doubt = `warning: another program cached ${id}, so it is not known whether the copy lacks a file that changes its answers`;
    const result =
      (await useCached(store.knownCommits(revision))) ??
      (await useCached(store.foreignCommits(revision), doubt));
    if (result) return result;
    throw new Error(
      `${variable} is set, so ${addressText(address)} cannot be fetched, and ${lack ?? `it is not in ${store.caches[0].root}`}`,
    );
  }

  // A cached copy is used after the first failure, so that a hub in trouble costs one timeout at most.
  const found = await withRetries<{ current: Commit } | { cached: Result }>(
    async () => {
      const isKnown = isCommit(revision) && store.filesOf(revision);
      const commit = isKnown ? revision : await commitOf(address);
      const files = store.filesOf(commit) ?? (await filesOf(id, commit));
      return { current: { commit, files, isListed: true } };
    },
    async ({ message }) => {
      const warning = `${message}; using the copy fetched before`;
      const cached = await useCached(store.knownCommits(revision), warning);
      return cached ? { cached } : undefined;
    },
  ).catch((error: unknown) => {
    if (!(error instanceof HubFailure)) throw error;
    if (lack) error.message += `\nWithout the hub, ${lack}.`;
    else if (store.foreignCommits(revision).some(({ files }) => files.length > 0))
      error.message += `\nAnother program cached some of ${id}. HF_HUB_OFFLINE=1 uses those files as they are.`;
    throw error;
  });
  return 'cached' in found ? found.cached : use(new Snapshot(address, found.current, store, true));
}
