// What a model can generate at all. A request beyond that is refused before any work.

import { totalmem } from 'node:os';
import { CHECKPOINT_CONFIG } from '../../formats/model-dir/companions.js';
import { bytesIn, readSettings } from '../../formats/model-dir/settings.js';
import { isRecord } from '../../formats/values/record.js';
import type { Context } from '../../sdk/handler/context.js';
import { invalidInput } from '../../sdk/handler/errors.js';
import { readModelJson } from '../onnx/model-json.js';
import { workerCount } from '../onnx/worker-count.js';
import type { Encoding } from '../text/tokenizer.js';
import type { Scheduled } from './job.js';
import type { Scheduler } from './scheduler.js';

const KEPT_TOKENS = 4096;
const LEAST_DEFAULT_BUDGET = 2 ** 26;

export interface Limits {
  /** In bytes. */
  budget: number;
  /** How many tokens of finished texts stay cached. At 0, no prefix is shared. */
  keptTokens: number;
  /** The length beyond which Transformers changes the model's rotary factors. */
  shortRotary: number | undefined;
}

/** Call it once the model is loaded. */
export function limitsOf(context: Context, sharesUnasked: boolean): Limits {
  const { cacheMemory, prefixCache = sharesUnasked } = readSettings(context.modelYamlConfig);
  const memory = Math.min(process.constrainedMemory() || Infinity, totalmem());
  const { minWorkers } = context.modelYamlConfig;
  const workers = workerCount(minWorkers) ?? (minWorkers || 1);
  return {
    budget:
      cacheMemory === undefined
        ? defaultBudget(memory, workers, process.memoryUsage.rss())
        : bytesIn(cacheMemory),
    keptTokens: prefixCache === true ? KEPT_TOKENS : Number(prefixCache),
    shortRotary: shortRotaryOf(readModelJson(context, CHECKPOINT_CONFIG)),
  };
}

/** Half of what is left of a worker's share. The other half is for the runs, the frontend and other models. */
export function defaultBudget(memory: number, workers: number, loaded: number): number {
  return Math.max(LEAST_DEFAULT_BUDGET, Math.floor((memory / workers - loaded) / 2));
}

/**
 * Once a text passes this length, Transformers reads all of it again with other factors. A traced
 * graph has only the first factors, and a cache holds keys that were turned by them.
 */
function shortRotaryOf(config: Record<string, unknown>): number | undefined {
  const scaling = config.rope_scaling ?? config.rope_parameters;
  if (!isRecord(scaling) || !('long_factor' in scaling)) return undefined;
  const length =
    config.original_max_position_embeddings ?? scaling.original_max_position_embeddings;
  return typeof length === 'number' ? length : undefined;
}

/** @throws PredictionException with 400 */
export function checkLimits(
  sequences: readonly Scheduled[],
  scheduler: Scheduler,
  { shortRotary = Infinity }: Limits,
): void {
  const { cache } = scheduler;
  for (const sequence of sequences) {
    const { prompt, start, limit, strategy } = sequence;
    const text = `a text of ${prompt.ids.length} tokens with up to ${limit} new ones`;
    if (start.length + limit - 1 > shortRotary) {
      invalidInput(
        `${text} is too long: beyond ${shortRotary} tokens the model switches to its long rotary scaling, which is not implemented`,
      );
    }
    const bytes = cache.bytesFor(scheduler.demandOf(sequence));
    if (bytes <= cache.budget) continue;
    const beams = strategy.width > 1 ? ` in each of ${strategy.width} beams` : '';
    invalidInput(
      `${text}${beams} needs ${megabytes(bytes)} of cache, and node.cacheMemory is ${megabytes(cache.budget)}`,
    );
  }
}

/** The highest limit with which one row passes `checkLimits`. */
export function mostNewTokens(
  prompt: Encoding,
  start: readonly number[],
  scheduler: Scheduler,
  { shortRotary = Infinity }: Limits,
): number {
  const { cache } = scheduler;
  const source = cache.bytesFor({ own: 0, source: prompt.ids.length });
  const held = Math.floor((cache.budget - source) / cache.bytesFor({ own: 1, source: 0 }));
  return Math.min(held, shortRotary) - start.length + 1;
}

export const megabytes = (bytes: number): string => `${Number((bytes / 1e6).toPrecision(4))} MB`;
