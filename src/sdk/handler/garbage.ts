// On a large machine V8 lets gigabytes of garbage gather, so one costly request's would add to the next one's peak.

import { createRequire } from 'node:module';
import type * as V8 from 'node:v8';
import { runInNewContext } from 'node:vm';

const SMALL_PROCESS = 2 ** 29;

let collect: (() => void) | undefined;

/** Frees what earlier requests have left, unless the process is small. */
export function collectGarbage(): void {
  if (process.memoryUsage.rss() < SMALL_PROCESS) return;
  (collect ??= collector())();
}

function collector(): () => void {
  // Importing node:v8 would slow every worker's start.
  const { setFlagsFromString } = createRequire(import.meta.url)('node:v8') as typeof V8;
  setFlagsFromString('--expose-gc');
  const gc = runInNewContext('gc') as () => void;
  // The worker's bytecode is refused under other flags than it was written with.
  setFlagsFromString('--no-expose-gc');
  return gc;
}
