// The stages between input and answer: the graph's raw outputs, and a generator's at each cached step.

import type { Evidence } from './evidence.js';
import type { Case } from './reference.js';
import { brief, largestGap, type GraphRun, type Steps } from './runs.js';

/** Python has run the graph on its own inputs, so no other stage is involved. */
export function checkWeights({ sample, calls }: Case, evidence: Evidence): void {
  for (const check of calls.flatMap(({ raw }) => raw)) {
    if ('fault' in check) {
      evidence.fault('weights', sample.name, check.fault);
      continue;
    }
    const { output, difference, tolerance } = check;
    evidence.measure('weights', difference);
    if (difference <= tolerance) continue;
    const detail = `on Python's own input, the graph's ${output} is off by ${brief(difference)}, where rounding explains ${brief(tolerance)}`;
    evidence.fault('weights', sample.name, detail);
  }
}

/** Logits show a wrong cache even where the same tokens win. This is for a request of one prompt. */
export function checkCacheAlone(
  { sample, calls }: Case,
  runs: GraphRun[],
  evidence: Evidence,
): void {
  const steps = calls.length === 1 ? calls[0]?.steps : undefined;
  if (!steps || evidence.explains(sample.name)) return;
  const decoded = runs.filter((run) => run.steps.length > 0);
  for (const [step, right] of steps.logits.entries()) {
    const run = decoded[step];
    // After another choice of token, the logits differ by rights.
    if (!run || (step > 0 && run.fed.input_ids?.data[0] !== steps.tokens[step - 1])) return;
    const difference = largestGap(run.steps[0]?.logits ?? [], right);
    if (step > 0) evidence.measure('cache', difference);
    if (difference > steps.tolerance)
      return evidence.fault('cache', sample.name, stepFault(step, difference, steps));
  }
}

/** Rows join and leave a batch, so each of Python's steps is looked for among all of the worker's. */
export function checkCacheTogether(cases: Case[], runs: GraphRun[], evidence: Evidence): void {
  const rows = runs.flatMap(({ steps }) => steps);
  for (const { sample, calls } of cases) {
    for (const steps of calls.flatMap((call) => call.steps ?? [])) {
      for (const [step, right] of steps.logits.entries()) {
        if (evidence.explains(sample.name)) break;
        const difference = rows.reduce(
          (least, { logits }) => Math.min(least, largestGap(logits, right)),
          Infinity,
        );
        if (difference > steps.tolerance)
          evidence.fault('cache', sample.name, `in a batch, ${stepFault(step, difference, steps)}`);
      }
    }
  }
}

function stepFault(step: number, difference: number, { tolerance }: Steps): string {
  return `the logits of step ${step + 1} are off by ${brief(difference)}, where rounding explains ${brief(tolerance)}`;
}
