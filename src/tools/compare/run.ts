// Sends the samples to one side, and keeps its answers and times.

import type { Sample } from './samples.js';
import type { Answer, Side } from './side.js';

/** Few samples are repeated to fill a batch, up to this size. */
const MAX_FILLED = 8;

/** Where a side died or hung. */
export interface Loss {
  samples: string[];
  message: string;
}

export class Run {
  readonly aloneMs: number[] = [];
  readonly batchMs: number[] = [];
  largestBatch = 0;
  memory: number | undefined;
  loss: Loss | undefined;

  constructor(readonly side: Side) {}

  /** The answers in order, `size` samples at a time. They end where the side was lost. */
  async send(
    samples: readonly Sample[],
    size: number,
    onAnswers?: (count: number) => void,
  ): Promise<Answer[]> {
    const answers: Answer[] = [];
    for (let at = 0; at < samples.length && !this.loss; at += size) {
      const batch = samples.slice(at, at + size);
      const start = performance.now();
      try {
        const own = await this.side.send(batch);
        if (own.length !== batch.length)
          throw new Error(`it gave ${own.length} answers to ${batch.length} requests`);
        (size > 1 ? this.batchMs : this.aloneMs).push(performance.now() - start);
        this.largestBatch = Math.max(this.largestBatch, batch.length);
        answers.push(...own);
        onAnswers?.(own.length);
      } catch (error) {
        const names = new Set(batch.map(({ name }) => name));
        this.loss = { samples: [...names], message: (error as Error).message };
      }
    }
    this.memory = this.side.memory() ?? this.memory;
    return answers;
  }
}

/**
 * One order for both sides to cut into batches. Short and long bodies alternate, since padding is
 * where batches go wrong, and it starts again where a sample would otherwise be left alone.
 */
export function batchOrder(samples: readonly Sample[], sizes: readonly number[]): Sample[] {
  if (samples.length === 0 || sizes.every((size) => size === 1)) return [];
  const bySize = samples.toSorted((a, b) => a.body.length - b.body.length);
  const mixed = bySize.map((_, at) => bySize.at(at % 2 ? -(at + 1) / 2 : at / 2) as Sample);
  let length = Math.max(mixed.length, Math.min(Math.max(...sizes), MAX_FILLED));
  while (sizes.some((size) => length % size === 1)) length++;
  return Array.from({ length }, (_, at) => mixed[at % mixed.length] as Sample);
}
