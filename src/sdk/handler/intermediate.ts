import type { Context } from './context.js';

type ByIndex<Value> =
  readonly Value[] | Readonly<Record<number, Value>> | ReadonlyMap<number, Value>;

/**
 * Streams `ret[idx]` to each request in `reqIdMap`, which is usually `context.requestIds`. What
 * the handler returns in the end is the last chunk. Await it, so that a slow reader slows the handler.
 */
export function sendIntermediatePredictResponse(
  ret: ByIndex<unknown>,
  reqIdMap: ByIndex<string> | null,
  message: string,
  code: number,
  context: Context,
): Promise<void> {
  const { sendChunks } = context.batch;
  if (!sendChunks) throw new Error('sendIntermediatePredictResponse needs a batch in progress');
  const values = mapOf(ret);

  const chunks = Array.from(mapOf(reqIdMap ?? context.requestIds ?? []), ([idx, id]) => ({
    idx,
    id,
    chunk: values.get(idx),
  }));
  return sendChunks(chunks, message, code);
}

function mapOf(byIndex: ByIndex<unknown>): ReadonlyMap<number, unknown> {
  if (byIndex instanceof Map) return byIndex as ReadonlyMap<number, unknown>;
  if (typeof byIndex !== 'object' || ArrayBuffer.isView(byIndex)) {
    throw new TypeError(
      'sendIntermediatePredictResponse takes an array with one chunk per request',
    );
  }
  return new Map(Object.entries(byIndex).map(([idx, value]) => [Number(idx), value]));
}
