import { AsyncLocalStorage } from 'node:async_hooks';
import type { BatchState } from '../../sdk/handler/batch-state.js';

/** Tells which batch the running code works for: for log lines, and for a context kept from load. */
export interface BatchScope {
  current(): BatchState | undefined;
  run<Result>(state: BatchState, work: () => Result): Result;
  /**
   * The message has been answered.
   * @param hasStrays Whether code still runs that the worker has stopped waiting for.
   */
  leave(hasStrays: boolean): void;
}

/**
 * One batch at a time needs only a variable; async tracking would slow every promise. It is on only
 * while an earlier batch's code still runs, which would take the variable's batch for its own.
 */
export function sequentialScope(): BatchScope {
  let current: BatchState | undefined;
  let storage: AsyncLocalStorage<BatchState> | undefined;
  return {
    current: () => (storage ? storage.getStore() : current),
    run(state, work) {
      current = state;
      return storage ? storage.run(state, work) : work();
    },
    leave(hasStrays) {
      current = undefined;
      if (!hasStrays) storage?.disable();
      storage = hasStrays ? (storage ?? new AsyncLocalStorage()) : undefined;
    },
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
