// The one hook that sees work begin and end. Whatever measures it subscribes here, so that the code
// that does the work knows nothing of timings, energy or traces.

import type { MetricsStore } from '../metrics/store.js';
import type { RequestProcessor } from './request-processor.js';

/** `handle` spans the other three. */
export type Stage = 'handle' | 'preprocess' | 'inference' | 'postprocess';

export interface WatchedRequest {
  readonly id: string;
  /** `predict` or `explain`. */
  readonly kind: string;
  readonly processor: RequestProcessor;
  /** Once it has ended: its status, or the code of the failure that cut its stream. None if its client left. */
  readonly status: number | undefined;
}

/** What a generator has done for a request so far. */
export interface Tally {
  promptTokens: number;
  /** Those of the prompt's that were found in the cache. */
  cachedTokens: number;
  generatedTokens: number;
  /** By `performance.now()`. */
  firstTokenAt: number | undefined;
}

export interface WatchedCache {
  /** The share of its budget that running sequences have reserved. */
  readonly usage: number;
}

/** Each kind of work, and what is known of it as it begins. `metrics` has the requests' ids. */
export interface Work {
  /** A prediction or an explanation, from its arrival to its last reply. It can span many batches. */
  request: { modelName: string; request: WatchedRequest };
  /** One message from the frontend. It has failed if none of its requests succeeded. */
  batch: { size: number; metrics: MetricsStore };
  /** One call of the handler, until it returns. */
  call: { metrics: MetricsStore };
  /** A step of `BaseHandler`, `defineHandler` or `defineStream`. */
  stage: { name: Stage; metrics: MetricsStore };
  /** One run of an ONNX model. */
  run: { file: string };
  /** A request's time with a generator. A long recording has several, which share their `owner`. */
  generation: { owner: object; metrics: MetricsStore; cache: WatchedCache; tally: () => Tally };
  /** Some steps of a generator, whose runs serve every generation that is under way. Told only if generations are watched. */
  turn: { cache: WatchedCache };
}

export interface Outcome {
  failed: boolean;
  milliseconds: number;
}

/**
 * For each kind of work that it cares about, a function that is called as the work begins. What that
 * returns is called as it ends.
 */
export type Subscriber = {
  [Kind in keyof Work]?: (work: Work[Kind]) => ((outcome: Outcome) => void) | undefined;
};

/** @param at When the work ended, if that was before now. */
export type End = (failed: boolean, at?: number) => void;

export class Observer {
  constructor(private readonly subscribers: readonly Subscriber[]) {}

  /** For a caller that would have to build its work's description. */
  watches(kind: keyof Work): boolean {
    return this.subscribers.some((subscriber) => subscriber[kind]);
  }

  /** Undefined where no one listens, so that such work costs nothing. */
  begin<Kind extends keyof Work>(kind: Kind, work: Work[Kind]): End | undefined {
    let listeners: ((outcome: Outcome) => void)[] | undefined;
    for (const subscriber of this.subscribers) {
      const listener = subscriber[kind]?.(work);
      if (listener) (listeners ??= []).push(listener);
    }
    if (!listeners) return undefined;
    const start = performance.now();
    return (failed, at = performance.now()) => {
      for (const listener of listeners) listener({ failed, milliseconds: at - start });
    };
  }

  /** Watches `run` from its start until its result has settled. */
  async during<Kind extends keyof Work, Result>(
    kind: Kind,
    work: Work[Kind],
    run: () => Result | Promise<Result>,
  ): Promise<Result> {
    const end = this.begin(kind, work);
    if (!end) return run();
    let failed = true;
    try {
      const result = await run();
      failed = false;
      return result;
    } finally {
      end(failed);
    }
  }
}
