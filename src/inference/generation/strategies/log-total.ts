// The log of the sum of a row's exponentials, for a graph that does not give it. `Math.exp` on every
// score would take as long as a small model's step, so the exponentials come from a table.

/** A score this far below the highest adds nothing in float32, even in the largest vocabulary. */
const REACH = 30;
const STEPS = 64;

let table: Float64Array | undefined;

export function logTotalOf(logits: Float32Array): number {
  const powers = (table ??= Float64Array.from({ length: REACH * STEPS + 1 }, (_, step) =>
    Math.exp(-step / STEPS),
  ));
  let highest = -Infinity;
  for (let id = 0; id < logits.length; id++)
    if ((logits[id] as number) > highest) highest = logits[id] as number;

  let total = 0;
  for (let id = 0; id < logits.length; id++) {
    const gap = highest - (logits[id] as number);
    if (gap > REACH) continue;
    const step = (gap * STEPS + 0.5) | 0;
    // It is at most 1/128, so two terms of its series leave an error below float32's.
    const rest = step / STEPS - gap;
    total += (powers[step] as number) * (1 + rest * (1 + rest / 2));
  }
  return highest + Math.log(total);
}

/** Turns scores into log-probabilities, in place. */
export function normalize(scores: Float32Array, logTotal: number): void {
  for (let id = 0; id < scores.length; id++) scores[id] = (scores[id] as number) - logTotal;
}
