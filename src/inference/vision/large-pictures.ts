// Large pictures are decoded one at a time, so that a batch does not hold them all.

import { setImmediate } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

let last: Promise<unknown> = Promise.resolve();
let collect: (() => void) | undefined;

export function alone<Result>(decode: () => Promise<Result>): Promise<Result> {
  const mine = last.then(async () => {
    await freeEarlierPixels();
    process.on('exit', dieAtOnce);
    return decode().finally(() => process.off('exit', dieAtOnce));
  });
  last = Promise.allSettled([mine]).then(() => undefined);
  return mine;
}

/** V8 would free the last picture only when the next one is handed to it. */
async function freeEarlierPixels(): Promise<void> {
  if (process.memoryUsage.rss() < 2 ** 29) return;
  if (!collect) setFlagsFromString('--expose-gc');
  (collect ??= runInNewContext('gc') as () => void)();
  await setImmediate();
}

/** An exit waits for the decoder's thread. */
function dieAtOnce(): void {
  process.kill(process.pid, 'SIGKILL');
}
