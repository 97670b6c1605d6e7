// The frontend does not tell a worker how many others its model has. On Linux they can be seen: they
// are the workers that the same process started in the same folder.

import { readdirSync, readFileSync, readlinkSync } from 'node:fs';

/** A process that has just been forked is not yet what it will be. */
const LOOKS = 2;

/** How often each process was found to be something else. */
let strangers = new Map<string, number>();
let isFirstCount = true;

/** This worker included. Undefined where they cannot be seen, or this process is no worker. */
export function countWorkers(): number | undefined {
  const folder = folderOfWorker('self');
  if (folder === undefined) return undefined;
  // The first count is on the way to the load, so it passes over what is older than the frontend.
  const least = isFirstCount && process.pid > process.ppid ? process.ppid : 0;
  const known = strangers;
  [strangers, isFirstCount] = [new Map<string, number>(), false];
  let count = 0;
  for (const pid of readdirSync('/proc').filter((name) => Number(name) > least)) {
    const looks = known.get(pid) ?? 0;
    if (looks < LOOKS && folderOfWorker(pid) === folder) count++;
    else strangers.set(pid, looks + 1);
  }
  return Math.max(count, 1);
}

/** Undefined unless it is a living worker with this process's parent. */
function folderOfWorker(pid: string): string | undefined {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, 'utf8');
    const parent = Number(stat.slice(stat.lastIndexOf(')') + 2).split(' ', 2)[1]);
    if (parent !== process.ppid) return undefined;
    const isWorker = readFileSync(`/proc/${pid}/cmdline`, 'utf8').includes('\0--sock-type');
    return isWorker ? readlinkSync(`/proc/${pid}/cwd`) : undefined;
  } catch {
    return undefined;
  }
}
