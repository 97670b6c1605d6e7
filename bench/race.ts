import { rounds } from './setup.js';
import { median } from './statistics.js';

/** One line of the report. Both sides have one figure for each round. */
export interface Row {
  work: string;
  unit: string;
  better: 'less' | 'more';
  ours: number[];
  against: string;
  theirs: number[];
  /** Whether the two figures of a round were measured over the same stretch of time. */
  isPaired?: boolean;
  /** How many times better ours should be. */
  target?: number;
}

export interface Findings {
  rows: Row[];
  /** Sentences for under the table, such as how well the answers agreed. */
  notes?: string[];
}

/** For contenders that are closer than the machine is steady. */
export const CLOSE_ROUNDS = 3 * rounds;

/** Each round gives every contender one turn, and starts with the next one, so that drift favours none. */
export async function race<Name extends string, Figures>(
  title: string,
  trials: Record<Name, (round: number) => Promise<Figures>>,
  count = rounds,
): Promise<Record<Name, Figures[]>> {
  const names = Object.keys(trials) as Name[];
  const results = Object.fromEntries(names.map((name) => [name, [] as Figures[]])) as Record<
    Name,
    Figures[]
  >;
  for (let round = 0; round < count; round++) {
    console.error(`${title}: round ${round + 1} of ${count}`);
    const first = round % names.length;
    for (const name of [...names.slice(first), ...names.slice(0, first)])
      results[name].push(await trials[name](round));
  }
  return results;
}

export function column<Key extends string>(results: Record<Key, number>[], key: Key): number[] {
  return results.map((figures) => figures[key]);
}

/** How many times better ours was in each round. */
export function ratiosOf({ ours, theirs, better }: Row): number[] {
  return ours.map((own, at) => (own / (theirs[at] as number)) ** (better === 'more' ? 1 : -1));
}

/** How many times better ours is: by the medians, or in the median round where rounds are paired. */
export function ratioOf(row: Row): number {
  const { ours, theirs, better, isPaired } = row;
  if (isPaired) return median(ratiosOf(row));
  return better === 'more' ? median(ours) / median(theirs) : median(theirs) / median(ours);
}
