import { AsyncLocalStorage } from 'node:async_hooks';
import type { BatchState } from '../../sdk/handler/batch-state.js';

/** Tells which batch the running code works for: for log lines, and for a context kept from load. */
export interface BatchScope {
  current(): BatchState | undefined;
  run<Result>(state: BatchState, work: () => Result): Result;
  /** The message has been answered. */
  leave(): void;
}

/** One batch at a time needs only a variable; async tracking would slow every promise. */
export function sequentialScope(): BatchScope {
  let current: BatchState | undefined;
  return {
    current: () => current,
    run(state, work) {
      current = state;
      return work();
    },
    leave: () => void (current = undefined),
  };
}

export function overlappingScope(): BatchScope {
  const storage = new AsyncLocalStorage<BatchState>();
  return {
    current: () => storage.getStore(),
    run: (state, work) => storage.run(state, work),
    leave: () => undefined,
  };
}
