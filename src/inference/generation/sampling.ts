// Choosing a token from its scores: the highest, or a draw among those that Transformers' filters keep.

import { nextAbove } from './next-above.js';
import { Ranking } from './ranking.js';
import type { Settings } from './setting-rules.js';

export interface Candidate {
  id: number;
  chance: number;
}

/** The ranks from `from` up to, but without, `to`. Whatever the filters, such a span is what they keep. */
interface Span {
  from: number;
  to: number;
}

type Filter = (span: Span, value: number, minKept: number) => Span;

/** One is enough, since nothing here waits. */
const ranking = new Ranking();

/** Undefined if there is nothing to draw from. `random` gives a number from 0 up to 1. */
export function chooseToken(
  scores: Float32Array,
  settings: Settings,
  random: () => number,
): number | undefined {
  if (!settings.do_sample || settings.temperature === 0) return highest(scores);
  const span = keptOf(scores, settings, 1);
  // What a seed gives depends on this order: the likeliest first.
  return span && ranking.idAt(reaching(span, random(), 1).to - 1);
}

/**
 * The tokens that may be drawn, the likeliest first. Their chances add up to 1.
 *
 * @param minKept No filter leaves fewer than this: Transformers' `min_tokens_to_keep`.
 */
export function candidatesFor(scores: Float32Array, settings: Settings, minKept = 1): Candidate[] {
  const span = keptOf(scores, settings, minKept);
  if (!span) return [];
  const mass = massOf(span);
  return Array.from({ length: span.to - span.from }, (_, at) => ({
    id: ranking.idAt(span.from + at),
    chance: Math.exp(-ranking.depthAt(span.from + at)) / mass,
  }));
}

/** As PyTorch's argmax: the first of equal scores, and a NaN before any number. */
export function highest(scores: Float32Array, ceilings?: Float32Array): number {
  let best = 0;
  while (!Number.isNaN(scores[best])) {
    const next = nextAbove(scores, best + 1, scores[best] as number, ceilings);
    if (next === scores.length) break;
    best = next;
  }
  return best;
}

/** Ranks the scores, and applies the filters. Undefined if no token has a chance. */
function keptOf(scores: Float32Array, settings: Settings, minKept: number): Span | undefined {
  const k = Math.max(settings.top_k || Infinity, minKept);
  if (!ranking.rank(scores, settings.temperature, k)) return undefined;

  const { top_p: p, min_p: minP = 0, typical_p: typicalP = 1 } = settings;
  const { epsilon_cutoff: epsilon = 0, eta_cutoff: eta = 0 } = settings;
  const filters: [isOn: boolean, Filter, number][] = [
    [k < ranking.length, bestWithTies, k],
    [p < 1, reaching, p],
    [minP > 0, nearLikeliest, minP],
    [typicalP < 1, typical, typicalP],
    [epsilon > 0 && epsilon < 1, atLeast, epsilon],
    [eta > 0 && eta < 1, atLeastForEntropy, eta],
  ];
  let span = { from: 0, to: ranking.length };
  for (const [isOn, filter, value] of filters)
    if (isOn && span.to - span.from > minKept) span = filter(span, value, minKept);
  return span;
}

function endingAt({ from, to }: Span, end: number, minKept: number): Span {
  return { from, to: Math.min(to, Math.max(end, from + minKept)) };
}

function massOf({ from, to }: Span): number {
  return ranking.massOf(to) - ranking.massOf(from);
}

function meanDepthOf(span: Span): number {
  return (ranking.momentOf(span.to) - ranking.momentOf(span.from)) / massOf(span);
}

function bestWithTies(span: Span, count: number): Span {
  return endingAt(span, ranking.countWithin(ranking.depthAt(span.from + count - 1)), count);
}

/** The fewest, from the first on, whose chances reach `share`. */
const reaching: Filter = (span, share, minKept) =>
  endingAt(span, ranking.countReaching(ranking.massOf(span.from) + share * massOf(span)), minKept);

const nearLikeliest: Filter = (span, share, minKept) =>
  endingAt(span, ranking.countWithin(ranking.depthAt(span.from) - Math.log(share)), minKept);

/** The likeliest and their equals stay, whatever their chance. */
const atLeast: Filter = (span, chance, minKept) => {
  const end = ranking.countWithin(-Math.log(chance * massOf(span)));
  return endingAt(span, Math.max(end, bestWithTies(span, minKept).to), minKept);
};

const atLeastForEntropy: Filter = (span, eta, minKept) => {
  const entropy = Math.log(massOf(span)) + meanDepthOf(span);
  return atLeast(span, Math.min(eta, Math.sqrt(eta) * Math.exp(-entropy)), minKept);
};

/** Those whose surprise is nearest to the expected one, until their chances reach `share`. */
const typical: Filter = (span, share, minKept) => {
  const centre = meanDepthOf(span);
  const mass = share * massOf(span);
  let kept = span;
  let tooNear = 0;
  let farEnough = Math.max(centre, ranking.depthAt(span.to - 1) - centre);
  // Depths from float32 scores lie further apart than this many halvings leave.
  for (let round = 0; round < 48; round++) {
    const distance = (tooNear + farEnough) / 2;
    const near = {
      from: Math.max(span.from, ranking.countWithin(centre - distance)),
      to: Math.min(span.to, ranking.countWithin(centre + distance)),
    };
    if (near.to - near.from >= minKept && massOf(near) >= mass)
      [kept, farEnough] = [near, distance];
    else tooNear = distance;
  }
  return kept;
};

/** SplitMix64. A sequence has its own, so that its batch does not change what it draws. */
export function randomFrom(seed: number): () => number {
  const wrap = (value: bigint): bigint => BigInt.asUintN(64, value);
  let state = BigInt(seed);
  return () => {
    let mixed = (state = wrap(state + 0x9e3779b97f4a7c15n));
    mixed = wrap((mixed ^ (mixed >> 30n)) * 0xbf58476d1ce4e5b9n);
    mixed = wrap((mixed ^ (mixed >> 27n)) * 0x94d049bb133111ebn);
    return Number((mixed ^ (mixed >> 31n)) >> 11n) / 2 ** 53;
  };
}
