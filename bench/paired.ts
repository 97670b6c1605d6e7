// Two builds of this worker differ by a few percent, and the machine drifts by more than that in a
// second. So they take short turns, and are compared within each round.

import type { Model } from './models.js';
import type { Row } from './race.js';
import { rounds } from './setup.js';

const ROUNDS = 6 * rounds;
const ROUND_MS = 1500;

/** One build, ready to be measured in the units that it names. */
export interface Contender<Unit extends string> {
  turn(): Promise<Record<Unit, number>>;
  stop?(): Promise<void>;
}

/**
 * @param works The title of each unit's row. Less is better in all of them.
 * @param open Called anew for each round, since two processes of one build differ for as long as they live.
 */
export async function besideBaseline<Unit extends string>(
  works: Record<Unit, string>,
  models: Record<'ours' | 'theirs', Model>,
  open: (model: Model) => Contender<NoInfer<Unit>> | Promise<Contender<NoInfer<Unit>>>,
): Promise<Row[]> {
  const rows = (Object.keys(works) as Unit[]).map((unit) => ({
    work: works[unit],
    unit,
    ours: [] as number[],
    theirs: [] as number[],
  }));
  for (let round = 0; round < ROUNDS; round++) {
    console.error(`${rows[0]?.work}, beside the baseline: round ${round + 1} of ${ROUNDS}`);
    const sides = [];
    for (const name of round % 2 ? (['theirs', 'ours'] as const) : (['ours', 'theirs'] as const))
      sides.push({ name, worker: await open(models[name]), turns: [] as Record<Unit, number>[] });
    for (const end = performance.now() + ROUND_MS; performance.now() < end;) {
      // There and back, so that a steady drift favours neither.
      for (const { worker, turns } of [...sides, ...sides.toReversed()])
        turns.push(await worker.turn());
    }
    for (const { name, worker, turns } of sides) {
      await worker.stop?.();
      for (const row of rows)
        row[name].push(turns.reduce((sum, turn) => sum + turn[row.unit], 0) / turns.length);
    }
  }
  return rows.map((row) => ({ ...row, better: 'less', against: 'The baseline', isPaired: true }));
}
