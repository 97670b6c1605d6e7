// One round of a proof: some samples through one worker, against whatever there is to compare with.

import { compareAnswers } from '../../compare/answers/compare-answers.js';
import type { Report } from '../../compare/report.js';
import type { Sample } from '../../compare/samples.js';
import { hasFailed, type Answer } from '../../compare/side.js';
import {
  addDifferences,
  asAnswer,
  checkAnswers,
  describeDifference,
  toleranceFor,
} from './check-answers.js';
import { checkInputs } from './check-inputs.js';
import { checkWeights } from './check-outputs.js';
import { checkCache, departureOf } from './check-steps.js';
import type { Evidence } from './evidence.js';
import type { Case } from './reference.js';
import type { Served, TappedWorker } from './tapped-worker.js';

/** With no reference to size them by: how far a batch may move a score, and a lead that it may undo. */
const [BATCH_TOLERANCE, NEAR_TIE] = [1e-3, 2e-3];

export interface Round {
  expected: Map<Sample, Answer>;
  answers: Report;
}

export async function againstPython(
  worker: TappedWorker,
  cases: Case[],
  evidence: Evidence,
  tolerance?: number,
): Promise<Round & { notes: string[] }> {
  for (const each of cases) {
    const served = await worker.alone(each.sample);
    checkInputs(each, served, evidence);
    checkWeights(each, evidence);
    checkCache(each, served.steps, evidence, 'alone');
  }
  const certain = cases.filter(({ isTied }) => !isTied);
  const expected = new Map(certain.map(({ sample, answer }) => [sample, asAnswer(answer)]));
  const options = { tolerance: tolerance ?? toleranceFor(cases, evidence) };
  const report = await checkAnswers(expected, worker.side, options, evidence);

  // Where an answer differs alone, its batch has nothing to add.
  const alone = report.differences.filter(({ inBatch }) => !inBatch);
  addDifferences({ ...report, differences: alone }, evidence);
  const notes: string[] = [];
  for (const each of cases)
    notes.push(...checkCourse(each, await worker.alone(each.sample), evidence));
  for (const { samples, steps } of worker.batches) {
    for (const each of cases.filter(({ sample }) => samples.includes(sample)))
      checkCache(each, steps, evidence, 'in a batch');
  }
  addDifferences(report, evidence);
  return { expected, answers: report, notes };
}

/** A near tie excuses another answer only if the worker's search was Python's up to that tie. */
function checkCourse(each: Case, { answer, steps }: Served, evidence: Evidence): string[] {
  const { name } = each.sample;
  const fault = (detail: string): string[] => {
    evidence.fault('head', name, detail);
    return [];
  };
  if (evidence.explains(name)) return [];
  const departure = hasFailed(answer) ? undefined : departureOf(each, steps);
  if (departure && !departure.isTie) return fault(departure.detail);
  if (!each.isTied) return [];

  const { difference } = compareAnswers(asAnswer(each.answer), answer);
  const tied = `Two ${each.calls.some((call) => call.steps?.beams === 1) ? 'tokens' : 'beams'} of ${name} all but tie, so its whole search was sent only alone.`;
  if (!difference) return [`${tied} It gave Python's answer.`];
  const mayEndOtherwise = each.calls.some((call) => call.steps?.mayEndOtherwise);
  return departure || (mayEndOtherwise && !hasFailed(answer))
    ? [`${tied} It was Python's up to a tie, where either way is right.`]
    : fault(describeDifference(difference));
}

/** Shows only that the model answers, and that a batch changes no answer. */
export async function againstItself(
  worker: TappedWorker,
  samples: readonly Sample[],
  evidence: Evidence,
): Promise<Round> {
  const expected = new Map<Sample, Answer>();
  for (const sample of samples) {
    const { answer, steps } = await worker.alone(sample);
    if (hasFailed(answer)) {
      const detail = `the worker answers ${answer.status}: ${answer.body.toString().replace(/\s+/g, ' ').slice(0, 300)}`;
      evidence.fault('head', sample.name, detail);
    } else if (!steps.some(({ margin }) => margin < NEAR_TIE)) {
      expected.set(sample, answer);
    }
  }
  const report = await checkAnswers(
    expected,
    worker.side,
    { tolerance: BATCH_TOLERANCE },
    evidence,
  );
  addDifferences(report, evidence);
  return { expected, answers: report };
}
