// Only a bad picture is the client's fault. Whatever else goes wrong while one is read stays an
// ordinary error, which the worker answers with a 503, or with a 507 if it is a lack of memory.

import { messageOf, PredictionException } from '../../sdk/handler/errors.js';

/** How libvips and its decoders say that the machine has run short. */
const SHORTAGE =
  /out of memory|insufficient memory|memory allocation|(failed|unable) to allocate|cannot allocate|bad_alloc|allocation failed|creating thread|create thread/i;

export function invalidImage(reason: string): never {
  throw new PredictionException(`Invalid image: ${reason}`, 400);
}

/**
 * For what a decoder threw.
 *
 * @param reason What the client is told if the picture is at fault.
 * @param bytesNeeded For the decoded picture.
 */
export function decodingFailed(cause: unknown, reason: string, bytesNeeded = 0): never {
  const message = messageOf(cause).trim();
  // The worker knows a lack of memory by these words.
  if (SHORTAGE.test(message))
    throw new Error(`Failed to allocate memory for a picture: ${message}`, { cause });
  // libvips keeps its error text in one buffer for all threads, so that text can be lost. This
  // throws if memory is still short, and otherwise costs nothing, since it is never touched.
  new ArrayBuffer(bytesNeeded);
  invalidImage(reason);
}
