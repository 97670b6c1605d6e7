// The engine: every sample goes to both sides alone, and then in batches.
//
// Only one side works at a time, so neither disturbs the other's timing.

import { BASE_TASK } from '../../../handlers/catalogue.js';
import { Progress } from '../measure/progress.js';
import { compareAnswers, criteriaOf } from './answers/compare-answers.js';
import type { Criteria } from './answers/walk.js';
import { reportOf, type Basis, type Check, type Report } from './report.js';
import { batchOrder, Run } from './run.js';
import type { Sample } from './samples.js';
import { hasFailed, type Answer, type Side } from './side.js';

/** What is not given comes from the sides' tasks, or is the default. */
export interface CompareOptions extends Partial<Criteria> {
  /** Whether to show progress on stderr. */
  progress?: boolean;
}

/** Closing the sides is left to the caller, who may have more to ask of them. */
export async function compareSides(
  old: Side,
  next: Side,
  given: readonly Sample[],
  options: CompareOptions = {},
): Promise<Report> {
  // Samples are told apart by identity, and one may be given twice.
  const samples = given.map((sample, at) => (given.indexOf(sample) < at ? { ...sample } : sample));
  const basis = basisOf(old, next, options);
  const criteria = criteriaOf({
    ...options,
    comparison: basis.comparison,
    threshold: options.threshold ?? old.threshold ?? next.threshold,
  });
  const runs = [new Run(old), new Run(next)] as const;

  const send = async (run: Run, order: readonly Sample[], size: number): Promise<Answer[]> => {
    const label = `${run.side.name}, ${size > 1 ? 'in batches' : 'singly'}`;
    const isShown = options.progress && !run.side.isRecorded && order.length > 0;
    const progress = isShown ? new Progress(label, order.length) : undefined;
    const answers = await run.send(order, size, (count) => {
      for (let done = 0; done < count; done++) progress?.count(undefined);
    });
    progress?.finish();
    return answers;
  };

  const oldAlone = await send(runs[0], samples, 1);
  const nextAlone = await send(runs[1], samples.slice(0, oldAlone.length), 1);
  const alone = new Map(
    nextAlone.map((answer, at) => [
      samples[at] as Sample,
      [oldAlone[at] as Answer, answer] as const,
    ]),
  );
  const checks = Array.from(alone, ([sample, answers]): Check => {
    return { sample, inBatch: false, ...compareAnswers(...answers, criteria) };
  });

  // One bad request fails its whole batch on the Python worker, which would hide its batch-mates.
  const sound = [...alone].flatMap(([sample, answers]) =>
    answers.some(hasFailed) ? [] : [sample],
  );
  const order = runs.some(({ loss }) => loss)
    ? []
    : batchOrder(sound, [old.batchSize, next.batchSize]);
  const ownAlone = (sample: Sample, which: 0 | 1): Answer => alone.get(sample)?.[which] as Answer;
  const inBatches = async (which: 0 | 1): Promise<Answer[]> => {
    const { batchSize } = runs[which].side;
    return batchSize > 1
      ? send(runs[which], order, batchSize)
      : order.map((sample) => ownAlone(sample, which));
  };
  const batched = [await inBatches(0), await inBatches(1)] as const;
  order.forEach((sample, at) => {
    const [a, b] = [batched[0][at], batched[1][at]];
    if (!a || !b) return;
    const changed = (['old', 'new'] as const).filter((_, which) => {
      const [before, after] = [ownAlone(sample, which as 0 | 1), which ? b : a];
      const isSame = before.status === after.status && before.body.equals(after.body);
      return !isSame && compareAnswers(before, after, criteria).outcome !== 'agree';
    });
    checks.push({ sample, inBatch: true, changed, ...compareAnswers(a, b, criteria) });
  });

  const answers = sound.map((sample) => ownAlone(sample, 0).body);
  const isConstant =
    answers.length > 1 && answers.every((body) => body.equals(answers[0] as Buffer));
  return reportOf({ samples, checks, runs, criteria, basis, isConstant });
}

/** `base_handler` says nothing of what its model does, so any other task outranks it. */
function basisOf(old: Side, next: Side, { comparison }: CompareOptions): Basis {
  if (comparison) return { comparison, from: 'option' };
  const known = [old.task, next.task].filter((task) => task !== undefined);
  const tasks = known.some((task) => task !== BASE_TASK)
    ? known.filter((task) => task !== BASE_TASK)
    : known;
  const [task] = tasks;
  if (!task) return { from: 'shape' };
  return tasks.every((other) => other.comparison === task.comparison)
    ? { comparison: task.comparison, from: 'task', task: task.handler }
    : { comparison: 'numbers', from: 'unlike tasks' };
}
