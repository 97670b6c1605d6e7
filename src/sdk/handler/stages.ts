// What BaseHandler and the define functions share.

import type { Context } from './context.js';
import type { Stage } from './observer.js';
import { isStream } from './stream-result.js';

export function inStage<Result>(
  { workObserver, metrics }: Context,
  name: Stage,
  run: () => Result | Promise<Result>,
): Promise<Result> {
  return workObserver.during('stage', { name, metrics }, run);
}

/** For a stage that gives one result per request. If there are generators among them, it lasts as long as they do. */
export async function inStreamingStage<Results extends readonly unknown[]>(
  { workObserver, metrics, batch }: Context,
  name: Stage,
  run: () => Results | Promise<Results>,
): Promise<Results> {
  const end = workObserver.begin('stage', { name, metrics });
  if (!end) return run();
  try {
    const results = await run();
    // What a handler gives has not been checked yet.
    if (batch.afterStreams && Array.isArray(results) && results.some(isStream))
      batch.afterStreams(end);
    else end(false);
    return results;
  } catch (thrown) {
    end(true);
    throw thrown;
  }
}

export function defaultDescription({ signatures }: Context): unknown {
  return signatures.size === 1 ? [...signatures.values()][0] : signatures;
}
