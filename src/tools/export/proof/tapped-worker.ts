// A real worker, with a record of each run of its graphs, or of each step if it generates.

import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { deserialize } from 'node:v8';
import type { Sample } from '../../compare/samples.js';
import type { Answer, Side } from '../../compare/side.js';
import { workerSide } from '../../compare/sides/worker-side.js';
import { scratchFolder } from '../../models/archive/scratch.js';
import type { PreparedModel } from '../../models/prepare.js';
import { printWorkerLine } from '../../worker-client/worker-log.js';
import type { GraphRun, Work, WorkerStep } from './runs.js';

export interface Served extends Work {
  answer: Answer;
}

export interface TappedWorker {
  /** Sends a sample by itself, once. */
  alone(sample: Sample): Promise<Served>;
  /** Its answers to single samples are those of `alone`. */
  side: Side;
  /** The batches that `side` has sent. */
  batches: { samples: readonly Sample[]; steps: WorkerStep[] }[];
}

/** @param command Starts a worker: Node, and then its arguments. */
export async function tappedWorker(
  model: PreparedModel,
  [node = '', ...args]: readonly string[],
  generates: boolean,
): Promise<TappedWorker> {
  const folder = scratchFolder();
  // The build puts every entry point and chunk in one folder.
  const tap = new URL('proof-tap.js', import.meta.url);
  tap.searchParams.set('folder', folder);
  if (generates) tap.searchParams.set('generates', '');
  // Its log matters only if it fails.
  const log: string[] = [];
  const fail = (message: string, cause: Error): never => {
    for (const line of log) printWorkerLine(model.name, line);
    throw new Error(message, { cause });
  };
  const worker = await workerSide(model, {
    command: [node, '--import', tap.href, ...args],
    onLine: (line) => log.push(line),
  }).catch((cause: Error) => fail(cause.message, cause));

  const takeWork = (): Work => {
    const work: Work = { runs: [], steps: [] };
    const numbers = readdirSync(folder).map(Number).filter(Number.isInteger);
    for (const number of numbers.sort((a, b) => a - b)) {
      const path = join(folder, String(number));
      const record = deserialize(readFileSync(path)) as GraphRun | WorkerStep;
      rmSync(path);
      if ('fed' in record) work.runs.push(record);
      else work.steps.push(record);
    }
    return work;
  };
  // That of the warm-up.
  takeWork();

  const served = new Map<Sample, Served>();
  const batches: TappedWorker['batches'] = [];
  const alone: TappedWorker['alone'] = async (sample) => {
    if (!served.has(sample)) {
      const [answer] = await worker
        .send([sample])
        .catch((cause: Error) =>
          fail(`the worker gave no answer to ${sample.name}: ${cause.message}`, cause),
        );
      served.set(sample, { answer: answer as Answer, ...takeWork() });
    }
    return served.get(sample) as Served;
  };
  const send: Side['send'] = async (samples) => {
    if (samples.length === 1) return [(await alone(samples[0] as Sample)).answer];
    const answers = await worker.send(samples);
    batches.push({ samples, steps: takeWork().steps });
    return answers;
  };
  return { alone, batches, side: { ...worker, send } };
}
