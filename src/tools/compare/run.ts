// Sends the samples to one side, and keeps its answers and times.

import { Progress } from '../measure/progress.js';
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

  constructor(
    readonly side: Side,
    private readonly showsProgress = false,
  ) {}

  /** The answers in order, `size` samples at a time. They end where the side was lost. */
  async send(samples: readonly Sample[], size: number): Promise<Answer[]> {
    const progress =
      this.showsProgress && !this.side.isRecorded && samples.length > 0
        ? new Progress(`${this.side.name}, ${size > 1 ? 'in batches' : 'singly'}`, samples.length)
        : undefined;
    const answers: Answer[] = [];
    for (let at = 0; at < samples.length; at += size) {
      const start = performance.now();
      const own = await this.ask(samples.slice(at, at + size));
      if (!own) break;
      (size > 1 ? this.batchMs : this.aloneMs).push(performance.now() - start);
      this.largestBatch = Math.max(this.largestBatch, own.length);
      answers.push(...own);
      own.forEach(() => progress?.count(undefined));
    }
    progress?.finish();
    this.memory = this.side.memory() ?? this.memory;
    return answers;
  }

  /** Off the clock. */
  async repeat(sample: Sample): Promise<Answer | undefined> {
    return (await this.ask([sample]))?.[0];
  }

  private async ask(batch: readonly Sample[]): Promise<Answer[] | undefined> {
    if (this.loss) return undefined;
    try {
      const answers = await this.side.send(batch);
      if (answers.length === batch.length) return answers;
      throw new Error(`it gave ${answers.length} answers to ${batch.length} requests`);
    } catch (error) {
      const names = new Set(batch.map(({ name }) => name));
      this.loss = { samples: [...names], message: (error as Error).message };
      return undefined;
    }
  }
}

/**
 * One order for both sides to cut into batches. Short and long bodies alternate, since padding is
 * where batches go wrong, and it starts again where a sample would otherwise be left alone.
 */
export function batchOrder<Item extends { sample: Sample }>(
  items: readonly Item[],
  sizes: readonly number[],
): Item[] {
  if (items.length === 0 || sizes.every((size) => size === 1)) return [];
  const bySize = items.toSorted((a, b) => a.sample.body.length - b.sample.body.length);
  const mixed = bySize.map((_, at) => bySize.at(at % 2 ? -(at + 1) / 2 : at / 2) as Item);
  let length = Math.max(mixed.length, Math.min(Math.max(...sizes), MAX_FILLED));
  while (sizes.some((size) => length % size === 1)) length++;
  return Array.from({ length }, (_, at) => mixed[at % mixed.length] as Item);
}
