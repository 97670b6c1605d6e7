// The engine: every sample goes to both sides alone, and then in batches.
//
// Only one side works at a time, so neither disturbs the other's timing.

import { BASE_TASK } from '../../../handlers/catalogue.js';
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

/** A sample, and each side's answer to it alone. */
interface Pair {
  sample: Sample;
  old: Answer;
  new: Answer;
}

type Runs = Record<'old' | 'new', Run>;

const SIDES = ['old', 'new'] as const;

/** Closing the sides is left to the caller, who may have more to ask of them. */
export async function compareSides(
  old: Side,
  next: Side,
  samples: readonly Sample[],
  options: CompareOptions = {},
): Promise<Report> {
  const basis = basisOf(old, next, options);
  const criteria = criteriaOf({
    ...options,
    comparison: basis.comparison,
    threshold: options.threshold ?? old.threshold ?? next.threshold,
  });
  const runs = { old: new Run(old, options.progress), new: new Run(next, options.progress) };

  // Samples are told apart by identity, and one may be given twice.
  const isRepeated = new Set(samples).size < samples.length;
  const distinct = isRepeated ? samples.map((sample) => ({ ...sample })) : samples;
  const pairs = await askAlone(runs, distinct);
  const alone = pairs.map((pair): Check => ({
    sample: pair.sample,
    inBatch: false,
    ...compareAnswers(pair.old, pair.new, criteria),
  }));
  // One bad request fails its whole batch on the Python worker, which would hide its batch-mates.
  const sound = pairs.filter((pair) => !hasFailed(pair.old) && !hasFailed(pair.new));
  const batched = runs.old.loss || runs.new.loss ? [] : await checkBatches(runs, sound, criteria);

  const differing = pairs.find((_, at) => alone[at]?.outcome === 'differ');
  const shifted = batched.find(
    ({ outcome, changed }) => outcome === 'agree' && changed?.length === 2,
  );
  const notes = [
    ...(differing ? await notesOnChance(runs, differing, criteria) : []),
    shifted &&
      `Both sides answer ${shifted.sample.name} otherwise in a batch than alone, though alike.`,
    old.batchSize === 1 &&
      next.batchSize === 1 &&
      'Neither side takes batches, so each request was sent only alone.',
    sound.length > 1 &&
      sound.every((pair) => pair.old.body.equals((sound[0] as Pair).old.body)) &&
      'The old side gave every sample the same answer, so the samples show little.',
  ].filter((note) => typeof note === 'string');
  return reportOf({
    requests: samples.length,
    checks: [...alone, ...batched],
    runs,
    criteria,
    basis,
    notes,
  });
}

/** `base_handler` says nothing of what its model does, so any other task outranks it. */
function basisOf(old: Side, next: Side, { comparison }: CompareOptions): Basis {
  if (comparison) return { comparison, from: 'option' };
  const known = [old.task, next.task].filter((task) => task !== undefined);
  const task = known.find((each) => each !== BASE_TASK) ?? known[0];
  if (!task) return { from: 'shape' };
  return known.every((other) => other === BASE_TASK || other.comparison === task.comparison)
    ? { comparison: task.comparison, from: 'task', task: task.handler }
    : { comparison: 'numbers', from: 'unlike tasks' };
}

async function askAlone(runs: Runs, samples: readonly Sample[]): Promise<Pair[]> {
  const old = await runs.old.send(samples, 1);
  const next = await runs.new.send(samples.slice(0, old.length), 1);
  return next.map((answer, at) => ({
    sample: samples[at] as Sample,
    old: old[at] as Answer,
    new: answer,
  }));
}

/** A side that takes no batches stands by its answers alone. */
async function checkBatches(runs: Runs, pairs: Pair[], criteria: Criteria): Promise<Check[]> {
  const order = batchOrder(
    pairs,
    SIDES.map((which) => runs[which].side.batchSize),
  );
  const samples = order.map(({ sample }) => sample);
  const ask = async (which: keyof Runs): Promise<Answer[]> => {
    const { batchSize } = runs[which].side;
    return batchSize > 1 ? runs[which].send(samples, batchSize) : order.map((pair) => pair[which]);
  };
  const answers = { old: await ask('old'), new: await ask('new') };
  return order.flatMap((pair, at) => {
    const both = { old: answers.old[at], new: answers.new[at] };
    if (!both.old || !both.new) return [];
    const changed = SIDES.filter((which) =>
      hasChanged(pair[which], both[which] as Answer, criteria),
    );
    return {
      sample: pair.sample,
      inBatch: true,
      changed,
      ...compareAnswers(both.old, both.new, criteria),
    };
  });
}

/** A model that samples differs from every other, itself included. */
async function notesOnChance(runs: Runs, pair: Pair, criteria: Criteria): Promise<string[]> {
  const notes: string[] = [];
  for (const which of SIDES.filter((each) => !runs[each].side.isRecorded)) {
    const again = await runs[which].repeat(pair.sample);
    if (again && hasChanged(pair[which], again, criteria))
      notes.push(
        `The ${which} side answered ${pair.sample.name} otherwise when asked again. If it samples, send "do_sample": false.`,
      );
  }
  return notes;
}

function hasChanged(before: Answer, after: Answer, criteria: Criteria): boolean {
  if (before.status === after.status && before.body.equals(after.body)) return false;
  return compareAnswers(before, after, criteria).outcome !== 'agree';
}
