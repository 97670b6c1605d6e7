// The last stage: the worker's answers, alone and in batches, through the engine of `compare`.

import { stringifyJson } from '../../../formats/values/json-write.js';
import type { Difference } from '../../compare/answers/walk.js';
import { compareSides, type CompareOptions } from '../../compare/compare-sides.js';
import type { Report } from '../../compare/report.js';
import type { Sample } from '../../compare/samples.js';
import type { Answer, Side } from '../../compare/side.js';
import type { Evidence } from './evidence.js';
import type { Case } from './reference.js';

/** Of a score of 1: the least and the most that rounding is taken to explain. */
const [TIGHTEST, LOOSEST] = [5e-5, 1e-3];
/** Where the two JPEG decoders gave pixels that are a level or two apart. */
const FOR_UNEQUAL_PIXELS = 0.02;
const MIN_COSINE = 1 - 1e-6;

export const asAnswer = (value: unknown): Answer => ({
  status: 200,
  body: Buffer.from(stringifyJson(value, { indent: 0, maxBytes: Infinity })),
});

/** Adds a fault for each answer whose difference no earlier stage explains. */
export async function checkAnswers(
  expected: Map<Sample, Answer>,
  worker: Side,
  options: CompareOptions,
  evidence: Evidence,
): Promise<Report> {
  const recorded: Side = {
    name: 'the reference',
    batchSize: 1,
    isRecorded: true,
    send: (batch) => Promise.resolve(batch.map((sample) => expected.get(sample) as Answer)),
    memory: () => undefined,
    close: () => Promise.resolve(),
  };
  const report = await compareSides(recorded, worker, [...expected.keys()], {
    minCosine: MIN_COSINE,
    ...options,
  });
  const { lost } = report.new;
  if (lost) evidence.fault('batching', lost.samples.join(', '), `no answer came: ${lost.message}`);
  return report;
}

export function addDifferences({ differences }: Report, evidence: Evidence): void {
  for (const { sample, inBatch, ...difference } of differences) {
    if (!evidence.explains(sample))
      evidence.fault(inBatch ? 'batching' : 'head', sample, describeDifference(difference));
  }
}

export function describeDifference({ path, reason, old, new: ours }: Difference): string {
  const why = reason
    .replace('the new side', 'the worker')
    .replace('no new ', 'no served ')
    .replace('no old ', 'no expected ');
  return `at ${path}, ${why}\n      expected: ${old}\n      served:   ${ours}`;
}

/**
 * No more than the graph's own rounding calls for, and in proportion to the scores. A fixed
 * tolerance would pass anything where all scores are near zero, as with many classes and random weights.
 */
export function toleranceFor(cases: Case[], { measured }: Evidence): number {
  const rounding = measured.weights?.difference ?? 0;
  const usual = Math.max(Math.min(Math.max(20 * rounding, TIGHTEST), LOOSEST), 4 * rounding);
  const share = (measured.pixels?.difference ?? 0) > 1e-4 ? FOR_UNEQUAL_PIXELS : usual;
  const scale = Math.min(largestFraction(cases.map(({ answer }) => answer)) || 1, 1);
  return Number((share * scale).toPrecision(1));
}

/** Whole numbers are ids and offsets, not scores. */
function largestFraction(value: unknown): number {
  if (typeof value === 'number') return Number.isInteger(value) ? 0 : Math.abs(value);
  if (typeof value !== 'object' || value === null) return 0;
  const items: unknown[] = value instanceof Map ? [...value.values()] : Object.values(value);
  return items.reduce<number>((largest, item) => Math.max(largest, largestFraction(item)), 0);
}
