export type Stream<Chunk = unknown> = AsyncIterable<Chunk> | Generator<Chunk>;

/**
 * What a built-in handler's generator yields at a turn with nothing to send, so that the worker can
 * find out whether its client has left. That may send the response's head. So the status and headers
 * must be set by then, and the content type too, unless the answer is a value that the worker encodes.
 * It is in the global registry, since a bundle may hold another copy of this module.
 */
export const STILL_WORKING: unique symbol = Symbol.for('torchserve-node.still-working');

/** Arrays, strings and bytes can be iterated too, but they are whole results. */
export function isStream(value: unknown): value is Stream {
  if (typeof value !== 'object' || value === null) return false;
  return (
    Symbol.asyncIterator in value ||
    (value as Record<symbol, unknown>)[Symbol.toStringTag] === 'Generator'
  );
}

export function iteratorOf(
  stream: Stream,
): AsyncIterator<unknown, unknown> | Iterator<unknown, unknown> {
  return Symbol.asyncIterator in stream ? stream[Symbol.asyncIterator]() : stream;
}
