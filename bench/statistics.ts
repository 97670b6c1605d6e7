/** By nearest rank, so that it is a figure that was measured. */
export function percentile(values: readonly number[], share: number): number {
  return values.toSorted((a, b) => a - b)[Math.ceil(share * values.length) - 1] ?? NaN;
}

export function median(values: readonly number[]): number {
  return percentile(values, 0.5);
}

/**
 * Two of the values, between which the true median lies with at least 95% confidence, however they
 * are distributed (the sign test's interval). Fewer than six values give none.
 */
export function medianInterval(values: readonly number[]): [number, number] | undefined {
  const sorted = values.toSorted((a, b) => a - b);
  const count = sorted.length;
  let [rank, logChance, tail] = [0, -count * Math.LN2, 0];
  // The chance that no more than `rank` values fall below the median.
  while ((tail += Math.exp(logChance)) <= 0.025) {
    logChance += Math.log((count - rank) / (rank + 1));
    rank++;
  }
  return rank === 0 ? undefined : [sorted[rank - 1] as number, sorted[count - rank] as number];
}
