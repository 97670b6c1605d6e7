// Only a script's timeout can stop code that never yields.

import { createContext, Script } from 'node:vm';
import { Unenforceable } from './enforceable.js';

const [caller, scope] = [new Script('work()'), createContext({ work: undefined })];

/** @throws Unenforceable if it takes longer */
export function within<Result>(milliseconds: number, work: () => Result): Result {
  scope.work = work;
  try {
    return caller.runInContext(scope, { timeout: milliseconds }) as Result;
  } catch (error) {
    const isLate = (error as { code?: unknown } | null)?.code === 'ERR_SCRIPT_EXECUTION_TIMEOUT';
    throw isLate
      ? new Unenforceable('it takes too long to follow. Long ranges of lengths or counts cost most')
      : error;
  } finally {
    scope.work = undefined;
  }
}
