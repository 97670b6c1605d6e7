// One round of a proof: some samples through one worker, against whatever there is to compare with.

import type { Report } from '../../compare/report.js';
import type { Sample } from '../../compare/samples.js';
import { hasFailed, type Answer } from '../../compare/side.js';
import { addDifferences, asAnswer, checkAnswers, toleranceFor } from './check-answers.js';
import { checkInputs } from './check-inputs.js';
import { checkCacheAlone, checkCacheTogether, checkWeights } from './check-outputs.js';
import type { Evidence } from './evidence.js';
import type { Case } from './reference.js';
import type { TappedWorker } from './tapped-worker.js';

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
): Promise<Round> {
  for (const each of cases) {
    const { runs } = await worker.alone(each.sample);
    checkInputs(each, runs, evidence);
    checkWeights(each, evidence);
    checkCacheAlone(each, runs, evidence);
  }
  const expected = new Map(cases.map(({ sample, answer }) => [sample, asAnswer(answer)]));
  const options = { tolerance: tolerance ?? toleranceFor(cases, evidence) };
  const report = await checkAnswers(expected, worker.side, options, evidence);

  // Where an answer differs alone, its batch has nothing to add.
  const alone = report.differences.filter(({ inBatch }) => !inBatch);
  addDifferences({ ...report, differences: alone }, evidence);
  for (const { samples, runs } of worker.batches) {
    const members = cases.filter(({ sample }) => samples.includes(sample));
    checkCacheTogether(members, runs, evidence);
  }
  addDifferences(report, evidence);
  return { expected, answers: report };
}

/** Shows only that the model answers, and that a batch changes no answer. */
export async function againstItself(
  worker: TappedWorker,
  samples: readonly Sample[],
  evidence: Evidence,
): Promise<Round> {
  const expected = new Map<Sample, Answer>();
  for (const sample of samples) {
    const { answer, runs } = await worker.alone(sample);
    if (hasFailed(answer)) {
      const detail = `the worker answers ${answer.status}: ${answer.body.toString().replace(/\s+/g, ' ').slice(0, 300)}`;
      evidence.fault('head', sample.name, detail);
    } else if (!runs.some(({ steps }) => steps.some(({ margin }) => margin < NEAR_TIE))) {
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
