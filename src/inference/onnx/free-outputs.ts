// The runtime copies each output into new memory. Left to the collector, a generator's outputs pile
// up, and every step pays for fresh pages.

import { MessageChannel, type MessagePort } from 'node:worker_threads';
import type { Tensors } from './model.js';

let nowhere: MessagePort | undefined;

/** Gives back the memory of a run's float outputs now. They, and every view of them, become empty. */
export function freeOutputs(outputs: Tensors): void {
  // Node 20 has no ArrayBuffer.prototype.transfer. What is handed to a closed port is dropped.
  if (!nowhere) (nowhere = new MessageChannel().port1).close();
  const buffers = Object.values(outputs).flatMap(({ data }) =>
    data instanceof Float32Array ? [data.buffer as ArrayBuffer] : [],
  );
  nowhere.postMessage(undefined, buffers);
}
