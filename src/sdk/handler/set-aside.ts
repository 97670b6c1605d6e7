// A batch's costly requests are worked on after the cheap ones, and one at a time. So memory does
// not grow with the batch, and the deadline falls on those that caused it.

import type { Context } from './context.js';
import { isSetAside, SET_ASIDE, type Cost } from './cost.js';
import { Deadline } from './deadline.js';
import { asRequestFailure, PredictionException } from './errors.js';

/** The two halves of a handler's work, on the entries of `data` that have these indexes. */
export interface Halves {
  prepare(indexes: readonly number[]): Promise<unknown[]>;
  finish(prepared: unknown[], indexes: readonly number[]): Promise<unknown[]>;
}

/** Gives one result for each entry. Unless a request adds enough to its cost, each half runs once, on all. */
export async function cheapFirst(
  indexes: readonly number[],
  context: Context,
  halves: Halves,
): Promise<unknown[]> {
  const { account, batch } = context;
  account.setsAside = indexes.length > 1;
  const prepared = await halves.prepare(indexes);
  account.setsAside = false;
  if (!prepared.some(isSetAside)) return halves.finish(prepared, indexes);

  const asides = new Map<Cost, Aside>();
  for (const idx of indexes) {
    const cost = context.costOf(idx);
    if (!cost.isCostly) continue;
    if (!asides.has(cost)) asides.set(cost, new Aside(cost, halves));
    asides.get(cost)?.take(idx, prepared[idx]);
    prepared[idx] = SET_ASIDE;
  }
  const results = await halves.finish(prepared, indexes);
  for (const cost of asides.keys()) cost.reset();
  const { signal } = (batch.deadline ??= new Deadline());
  for (const queue = new Set(asides.values()); queue.size > 0;) {
    const next = [...queue].reduce((a, b) => (b.weight < a.weight ? b : a));
    try {
      if (await beforeAbort(signal, () => next.advance())) continue;
      next.indexes.forEach((idx, at) => (results[idx] = next.results[at]));
    } catch (thrown) {
      const failure = asRequestFailure(thrown);
      for (const idx of next.indexes) results[idx] = failure;
    }
    queue.delete(next);
  }
  return results;
}

/** A costly request's entries: one, or an envelope's instances, which fail together. */
class Aside {
  readonly indexes: number[] = [];
  readonly results: unknown[] = [];
  /** The best guess so far at what is left of its weight. */
  weight: number;
  private refusal: PredictionException | undefined;
  /** Those that follow the finished entries. */
  private prepared: unknown[] = [];

  constructor(
    private readonly cost: Cost,
    private readonly halves: Halves,
  ) {
    this.weight = cost.weight;
  }

  take(idx: number, firstTry: unknown): void {
    this.indexes.push(idx);
    if (!(firstTry instanceof PredictionException) || isSetAside(firstTry)) return;
    this.refusal ??= firstTry;
    this.weight = 0;
  }

  /** Prepares a slice of its entries, which shows what they weigh, or finishes that slice. False once all are finished. */
  async advance(): Promise<boolean> {
    const { cost, halves, indexes, prepared, results } = this;
    if (this.refusal) throw this.refusal;
    const first = results.length;
    if (prepared.length > 0) {
      this.prepared = [];
      const slice = indexes.slice(first, first + prepared.length);
      for (const result of await halves.finish(prepared, slice)) results.push(unlessFailed(result));
      return results.length < indexes.length;
    }
    cost.weight = 0;
    for (let at = first; at < indexes.length && !cost.isCostly; at++)
      prepared.push(unlessFailed((await halves.prepare(indexes.slice(at, at + 1)))[0]));
    this.weight = (cost.weight * (indexes.length - first)) / prepared.length;
    return true;
  }
}

function unlessFailed(result: unknown): unknown {
  if (result instanceof PredictionException) throw result;
  return result;
}

/** Work on another thread cannot be stopped, but the finished requests need not wait for it. */
function beforeAbort<Result>(signal: AbortSignal, work: () => Promise<Result>): Promise<Result> {
  signal.throwIfAborted();
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason as Error);
    signal.addEventListener('abort', abort);
    work()
      .then(resolve, reject)
      .finally(() => signal.removeEventListener('abort', abort));
  });
}
