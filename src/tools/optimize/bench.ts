// Variants of one model on real workers: what they answer, and how fast.

import { SHARED_WEIGHTS_VARIABLE } from '../../formats/model-dir/settings.js';
import type { ModelConfig } from '../../formats/model-dir/model-config.js';
import { Run } from '../compare/run.js';
import type { Sample } from '../compare/samples.js';
import type { Answer, Side } from '../compare/side.js';
import { workerSide } from '../compare/sides/worker-side.js';
import { scratchFolder } from '../models/archive/scratch.js';
import { printWorkerLine } from '../worker-client/worker-log.js';
import { layOut, type Rewritten, type Subject } from './subject.js';

const ROUNDS = 5;
const ROUND_MS = 600;

/** How a model is served. */
export interface Layout {
  workers: number;
  threads: number;
  batchSize: number;
}

/** Workers that serve one variant, and how many requests each is sent at a time. */
export interface Team {
  sides: Side[];
  batchSize: number;
}

export class Bench {
  constructor(
    readonly subject: Subject,
    private readonly command: readonly string[],
    /** Where variants are written. */
    readonly work: string,
  ) {}

  /** @param tap A folder for what the worker's graphs are fed. */
  async open(name: string, rewritten: Rewritten, layout: Layout, tap?: string): Promise<Team> {
    const { config, measure } = this.subject;
    const { workers, threads, batchSize } = layout;
    const own: ModelConfig = {
      ...config,
      minWorkers: workers,
      maxWorkers: workers,
      batchSize,
      node: {
        ...(config.node as object | undefined),
        threads,
        // A warm-up's input is made up, and the same prompts come again and again.
        ...(tap && { warmup: false, shareWeights: false }),
        ...(measure === 'next tokens' && { prefixCache: false }),
      },
    };
    const model = layOut(
      this.subject,
      rewritten,
      own,
      scratchFolder(this.work, '.serving-'),
      'link',
    );
    const [node = '', ...args] = this.command;
    const log: string[] = [];
    const options = {
      name,
      command: tap ? [node, '--import', tapUrl(tap), ...args] : this.command,
      env: { [SHARED_WEIGHTS_VARIABLE]: this.work },
      onLine: (line: string) => log.length < 100 && log.push(line),
    };
    const sides: Side[] = [];
    try {
      while (sides.length < workers) sides.push(await workerSide(model, options));
    } catch (error) {
      await close({ sides });
      for (const line of log) printWorkerLine(name, line);
      throw error;
    }
    return { sides, batchSize: sides[0]?.batchSize ?? 1 };
  }
}

/** The build puts every entry point and chunk in one folder. */
function tapUrl(folder: string): string {
  const url = new URL('calibration-tap.js', import.meta.url);
  url.searchParams.set('folder', folder);
  return url.href;
}

export async function close({ sides }: Pick<Team, 'sides'>): Promise<void> {
  await Promise.all(sides.map((side) => side.close()));
}

/** @throws if the worker dies or hangs */
export async function answersOf(
  { sides }: Team,
  samples: readonly Sample[],
  size: number,
): Promise<Answer[]> {
  const run = new Run(sides[0] as Side, samples.length > 16);
  const answers = await run.send(samples, size);
  if (run.loss)
    throw new Error(
      `its worker gave no answer to ${run.loss.samples.join(', ')}: ${run.loss.message}`,
    );
  return answers;
}

/**
 * Each team's rate, with all its workers kept busy. They take turns, so that a machine's drift favours none.
 *
 * @param workIn How much work an answer to the sample at an index stands for.
 */
export async function ratesOf(
  teams: readonly Team[],
  samples: readonly Sample[],
  workIn: (answer: Answer, index: number) => number,
): Promise<number[]> {
  // Samples of one kind often lie together, and a round may not reach the last.
  const order = samples.map((_, at) => at).sort((a, b) => ((a * 0.618) % 1) - ((b * 0.618) % 1));
  const rateOf = async (
    { sides, batchSize }: Team,
    count: number,
  ): Promise<[number, ms: number]> => {
    let [next, work] = [0, 0];
    const start = performance.now();
    await Promise.all(
      sides.map(async (side) => {
        while (next < count) {
          const length = Math.min(batchSize, count - next);
          const batch = Array.from({ length }, () => order[next++ % order.length] as number);
          const answers = await side.send(batch.map((index) => samples[index] as Sample));
          answers.forEach((answer, at) => (work += workIn(answer, batch[at] as number)));
        }
      }),
    );
    const ms = performance.now() - start;
    return [(1000 * work) / ms, ms];
  };

  // Every team gets the same requests, in whole batches for all its workers.
  const unit = Math.max(...teams.map(({ sides, batchSize }) => sides.length * batchSize));
  let ms = Infinity;
  for (const team of teams) ms = Math.min(ms, (await rateOf(team, unit))[1]);
  const count = unit * Math.ceil(ROUND_MS / ms);
  const rates = teams.map((): number[] => []);
  for (let round = 0; round < (ms > 4 * ROUND_MS ? 3 : ROUNDS); round++) {
    for (const at of teams.map((_, place) => (place + round) % teams.length))
      rates[at]?.push((await rateOf(teams[at] as Team, count))[0]);
  }
  return rates.map((own) => own.sort((a, b) => a - b)[own.length >> 1] as number);
}
