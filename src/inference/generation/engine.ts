// A loaded generator: its graph, its cache, and the scheduler that runs them.

import { readSettings } from '../../formats/model-dir/settings.js';
import type { Context } from '../../sdk/handler/context.js';
import type { STILL_WORKING } from '../../sdk/handler/stream-result.js';
import { Cache } from './cache/cache.js';
import { limitsOf, megabytes, type Limits } from './limits.js';
import type { Reader } from './read-request.js';
import type { Runner } from './runners/runner.js';
import { Scheduler } from './scheduler.js';
import { Turns } from './turns.js';

export interface Machinery {
  scheduler: Scheduler;
  turns: Turns;
  limits: Limits;
}

export type Engine = Machinery & Reader;

/** An accepted request. It takes a turn of the model at a time, and gives its chunks or returns its answer. */
export type Work = () => AsyncGenerator<string | typeof STILL_WORKING, unknown>;

/** @param takesShortcuts Whether a guess or a cached prefix, which change what a run holds, leave the scores alone. */
export function machineryFor(runner: Runner, context: Context, takesShortcuts: boolean): Machinery {
  const limits = limitsOf(context, takesShortcuts);
  // To go on from a prefix is to read a prompt in parts.
  const cache = new Cache(runner.layout, limits.budget, runner.chunk ? limits.keptTokens : 0);
  const { speculation = takesShortcuts } = readSettings(context.modelYamlConfig);
  const scheduler = new Scheduler(runner, cache, speculation);
  const tokens = Math.floor(cache.budget / cache.bytesFor({ own: 1, source: 0 }));
  console.info(`The cache may take ${megabytes(cache.budget)}, which holds ${tokens} tokens`);
  return { scheduler, turns: new Turns(scheduler, context.root), limits };
}
