// Large pictures are decoded one at a time, so that a batch does not hold them all.

import { setImmediate } from 'node:timers/promises';
import { collectGarbage } from '../../sdk/handler/garbage.js';

let last: Promise<unknown> = Promise.resolve();

export function alone<Result>(decode: () => Promise<Result>): Promise<Result> {
  const mine = last.then(async () => {
    // V8 would free the last picture only when the next one is handed to it.
    collectGarbage();
    await setImmediate();
    process.on('exit', dieAtOnce);
    return decode().finally(() => process.off('exit', dieAtOnce));
  });
  last = Promise.allSettled([mine]).then(() => undefined);
  return mine;
}

/** An exit waits for the decoder's thread. */
function dieAtOnce(): void {
  process.kill(process.pid, 'SIGKILL');
}
