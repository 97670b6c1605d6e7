export function softmax(logits: ArrayLike<number>): Float64Array {
  const values = Float64Array.from(logits);
  const largest = values.reduce((max, value) => Math.max(max, value), -Infinity);
  const weights = values.map((value) => Math.exp(value - largest));
  const total = weights.reduce((sum, weight) => sum + weight, 0);
  return weights.map((weight) => weight / total);
}

/** The `k` highest scores, highest first; all of them if there are fewer. Of equal ones, the first. */
export function topK(scores: ArrayLike<number>, k: number): { index: number; score: number }[] {
  let best: { index: number; score: number }[] = [];
  const trim = (): void => void (best = best.sort((a, b) => b.score - a.score).slice(0, k));
  // A vocabulary has tens of thousands of scores, and nearly all fall below the best so far.
  let threshold: number | undefined;
  for (let index = 0; index < scores.length; index++) {
    const score = scores[index] as number;
    if (threshold !== undefined && !(score > threshold)) continue;
    if (best.push({ index, score }) < 2 * k) continue;
    trim();
    threshold = best.at(-1)?.score;
  }
  trim();
  return best;
}
