// How many workers share the cores with this one, as the frontend scales their model.

import { ALONE_VARIABLE } from '../../formats/model-dir/settings.js';
import { countWorkers } from './fellow-workers.js';

const EVERY_MS = 1000;
/** A worker that is missing for fewer counts than this is probably being restarted, or yet to start. */
const PATIENCE = 5;

export interface Follower {
  follow(workers: number): void;
}

/** The latest counts. Their largest is taken for true. */
let recent: number[] | undefined;
let followers: WeakRef<Follower>[] = [];

/** Undefined where the workers cannot be seen. */
export function workerCount(configured = 1): number | undefined {
  const seen = process.env[ALONE_VARIABLE] ? undefined : countWorkers();
  if (seen === undefined) return undefined;
  if (!recent) setInterval(recount, EVERY_MS).unref();
  recent ??= [configured];
  return Math.max(seen, ...recent);
}

/** Tells it the count every second, for as long as something else keeps it. */
export function followWorkerCount(follower: Follower): void {
  followers.push(new WeakRef(follower));
}

function recount(): void {
  recent = [countWorkers() ?? 1, ...(recent ?? [])].slice(0, PATIENCE);
  followers = followers.filter((follower) => follower.deref());
  for (const follower of followers) follower.deref()?.follow(Math.max(...recent));
}
