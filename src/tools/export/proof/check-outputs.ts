// The stage between input and answer: the graph's raw outputs.

import type { Evidence } from './evidence.js';
import type { Case } from './reference.js';
import { brief } from './runs.js';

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
