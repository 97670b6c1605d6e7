/** What starting one more run costs, in tokens. Measured on a MiniLM encoder on a CPU. */
const RUN_COST = 16;

/**
 * Groups sequences into runs. A run is padded to its longest member, so one paragraph among
 * sentences would multiply the work; the cuts are those that minimise padded tokens plus a cost per run.
 *
 * @returns The indexes of each run's members, shortest first.
 */
export function splitByLength(
  lengths: readonly number[],
  maxTokens = Infinity,
  runCost = RUN_COST,
): number[][] {
  const sorted = lengths
    .map((length, index) => ({ length, index }))
    .sort((a, b) => a.length - b.length);

  // best[end] is the cheapest way to run the first `end` sequences, and where its last run starts.
  const best = [{ cost: 0, start: 0 }];
  for (const [last, { length }] of sorted.entries()) {
    let choice = { cost: Infinity, start: last };
    const mostMembers = Math.max(1, Math.floor(maxTokens / length));
    for (let start = last; start >= 0 && last - start < mostMembers; start--) {
      const cost = (best[start]?.cost ?? 0) + runCost + (last - start + 1) * length;
      if (cost < choice.cost) choice = { cost, start };
    }
    best.push(choice);
  }

  const runs: number[][] = [];
  for (let end = sorted.length; end > 0;) {
    const start = best[end]?.start ?? 0;
    runs.push(sorted.slice(start, end).map(({ index }) => index));
    end = start;
  }
  return runs.reverse();
}
