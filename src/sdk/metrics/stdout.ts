import { writeSync } from 'node:fs';

const nap = new Int32Array(new SharedArrayBuffer(4));

/**
 * Writes straight to the descriptor that the frontend reads. Nothing is buffered, because a worker
 * is stopped with SIGKILL, and `process.stdout` is left to the handler's own printing.
 */
export function writeStdout(text: string): void {
  let rest = Buffer.from(text);
  while (rest.length > 0) {
    try {
      rest = rest.subarray(writeSync(1, rest));
    } catch (error) {
      // Anything but a full pipe means that no one is reading any more.
      if ((error as NodeJS.ErrnoException).code !== 'EAGAIN') return;
      Atomics.wait(nap, 0, 0, 1);
    }
  }
}
