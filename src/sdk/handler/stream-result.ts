export type Stream<Chunk = unknown> = AsyncIterable<Chunk> | Generator<Chunk>;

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
