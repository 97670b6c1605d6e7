// The workers, threads and batch size with which a variant serves the most on this machine.

import { freemem } from 'node:os';
import { close, ratesOf, type Layout, type Team } from './bench.js';
import type { Rewritten } from './subject.js';
import type { Trial } from './trial.js';

/** More workers or a larger batch make a request wait longer, so they must serve this much more. */
const WORTH_WAITING = 1.1;
const BATCH_SIZES = [1, 8, 32];
const GENERATORS_BATCH_SIZES = [8, 16, 32];

export interface Tuning {
  layout: Layout;
  /** Each that was timed, with its rate as a multiple of the first one's. One that is faster may yet change the answers. */
  tried: (Layout & { gain: number; agrees: boolean })[];
}

/** @param memory What one worker takes. */
export async function tuneLayout(
  trial: Trial,
  rewritten: Rewritten,
  memory: number,
  leastAgreement: number,
): Promise<Tuning> {
  const { bench, layout: first, samples } = trial;
  const { task, config, measure } = bench.subject;
  const open = (layout: Layout): Promise<Team> => bench.open(nameOf(layout), rewritten, layout);
  let best = { ...first, gain: 1, agrees: true };
  let champion = await open(first);
  const tried = [best];

  const challenge = async (layout: Layout): Promise<boolean> => {
    console.error(`Timing ${nameOf(layout)}`);
    let other = await open(layout);
    try {
      const [theirs = 0, ours = 0] = await ratesOf([champion, other], samples, trial.workIn);
      const entry = { ...layout, gain: (best.gain * ours) / theirs, agrees: true };
      tried.push(entry);
      if (ours < WORTH_WAITING * theirs) return false;
      entry.agrees =
        layout.batchSize === best.batchSize || (await trial.recheck(other)).value >= leastAgreement;
      if (!entry.agrees) return false;
      [best, champion, other] = [entry, other, champion];
      return true;
    } finally {
      await close(other);
    }
  };

  try {
    // Only a built-in handler is known to keep no state, and to take a batch of any size.
    if (task) {
      const sizes = measure === 'next tokens' ? GENERATORS_BATCH_SIZES : BATCH_SIZES;
      const isFixed = config.asyncCommunication || config.sequenceBatching;
      for (const batchSize of sizes.filter((size) => size > first.batchSize && !isFixed))
        if (!(await challenge({ ...best, batchSize }))) break;
    }
    // Under continuous batching, the frontend's thread for an idle worker blocks those of the others.
    const cores = config.continuousBatching ? 1 : first.threads;
    const room = Math.min(freemem(), process.availableMemory());
    for (let threads = cores >> 1; threads >= 1; threads >>= 1) {
      const workers = Math.floor(cores / threads);
      if (workers * memory > room / 2 || !(await challenge({ ...best, workers, threads }))) break;
    }
  } finally {
    await close(champion);
  }
  const { workers, threads, batchSize } = best;
  return { layout: { workers, threads, batchSize }, tried };
}

export function nameOf({ workers, threads, batchSize }: Layout): string {
  const count = (number: number, noun: string): string =>
    `${number} ${noun}${number === 1 ? '' : 's'}`;
  return `${count(workers, 'worker')} of ${count(threads, 'thread')}, in batches of ${batchSize}`;
}
