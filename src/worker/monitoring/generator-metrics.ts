import type { Subscriber, WatchedCache } from '../../sdk/handler/observer.js';
import type { MetricsStore } from '../../sdk/metrics/store.js';
import { toSeconds, type Declared } from './declared.js';

/** A generator's tokens and its time to the first, once for each request, and its cache's use when that changes. */
export function generatorMetrics(declared: Declared): Subscriber {
  const prompt = declared('ts_model_prompt_tokens_total', 'counter');
  const cached = declared('ts_model_cached_tokens_total', 'counter');
  const generated = declared('ts_model_generated_tokens_total', 'counter');
  const firstToken = declared('ts_model_first_token_seconds', 'histogram');
  const cacheUsage = declared('ts_model_cache_usage_ratio', 'gauge');
  if (!prompt && !cached && !generated && !firstToken && !cacheUsage) return {};

  /** When each call of the handler began. The warm-up is in none, and is not counted. */
  const calls = new WeakMap<MetricsStore, number>();
  const timed = new WeakSet<object>();
  let isServing = false;
  let lastUsage: number | undefined;
  const noteUsage = ({ usage }: WatchedCache): void => {
    if (usage !== lastUsage) cacheUsage?.(Number(usage.toPrecision(4)));
    lastUsage = usage;
  };

  return {
    call: ({ metrics }) => void calls.set(metrics, performance.now()),
    turn: ({ cache }) => (isServing ? () => noteUsage(cache) : undefined),
    generation({ owner, metrics, cache, tally }) {
      const calledAt = calls.get(metrics);
      if (calledAt === undefined) return undefined;
      isServing = true;
      return () => {
        noteUsage(cache);
        const { promptTokens, cachedTokens, generatedTokens, firstTokenAt } = tally();
        if (firstTokenAt === undefined) return;
        prompt?.(promptTokens);
        cached?.(cachedTokens);
        generated?.(generatedTokens);
        if (!timed.has(owner)) firstToken?.(toSeconds(firstTokenAt - calledAt));
        timed.add(owner);
      };
    },
  };
}
