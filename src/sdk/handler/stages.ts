// What BaseHandler and the define functions share.

import type { Context } from './context.js';
import type { Stage } from './observer.js';

export function inStage<Result>(
  { workObserver, metrics }: Context,
  name: Stage,
  run: () => Result | Promise<Result>,
): Promise<Result> {
  return workObserver.during('stage', { name, metrics }, run);
}

export function defaultDescription({ signatures }: Context): unknown {
  return signatures.size === 1 ? [...signatures.values()][0] : signatures;
}
