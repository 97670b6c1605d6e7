// Choosing a token from its scores: the highest, or a draw among those that Transformers' filters keep.

import { softmax, topK } from '../onnx/scores.js';
import type { Settings } from './setting-rules.js';

export interface Candidate {
  id: number;
  chance: number;
}

/** Takes and gives candidates in falling order of chance. */
type Filter = (candidates: Candidate[], value: number, minKept: number) => Candidate[];

/** Undefined if there is nothing to draw from. `random` gives a number from 0 up to 1. */
export function chooseToken(
  scores: Float32Array,
  settings: Settings,
  random: () => number,
): number | undefined {
  if (!settings.do_sample || settings.temperature === 0) return highest(scores);
  const candidates = candidatesFor(scores, settings);
  let rest = random();
  return (candidates.find(({ chance }) => (rest -= chance) < 0) ?? candidates[0])?.id;
}

/**
 * The tokens that may be drawn, the likeliest first. Their chances add up to 1.
 *
 * @param minKept No filter leaves fewer than this: Transformers' `min_tokens_to_keep`.
 */
export function candidatesFor(scores: Float32Array, settings: Settings, minKept = 1): Candidate[] {
  const best = bestWithTies(scores, Math.max(settings.top_k || scores.length, minKept));
  const chances = softmax(best.map(({ score }) => score / settings.temperature));
  let candidates = best
    .map(({ index }, rank) => ({ id: index, chance: chances[rank] as number }))
    .filter(({ chance }) => chance > 0);

  const { top_p: p, min_p: minP = 0, typical_p: typicalP = 1 } = settings;
  const { epsilon_cutoff: epsilon = 0, eta_cutoff: eta = 0 } = settings;
  const filters: [isOn: boolean, Filter, number][] = [
    [p < 1, reaching, p],
    [minP > 0, nearLikeliest, minP],
    [typicalP < 1, typical, typicalP],
    [epsilon > 0 && epsilon < 1, atLeast, epsilon],
    [eta > 0 && eta < 1, atLeastForEntropy, eta],
  ];
  for (const [isOn, filter, value] of filters) {
    if (!isOn || candidates.length <= minKept) continue;
    const kept = filter(candidates, value, minKept);
    const total = kept.reduce((sum, { chance }) => sum + chance, 0);
    candidates = kept.map(({ id, chance }) => ({ id, chance: chance / total }));
  }
  return candidates;
}

/** As PyTorch's argmax: the first of equal scores, and a NaN before any number. */
function highest(scores: Float32Array): number {
  let [best, bestScore] = [0, -Infinity];
  for (let id = 0; id < scores.length; id++) {
    const score = scores[id] as number;
    if (score <= bestScore) continue;
    if (Number.isNaN(score)) return id;
    best = id;
    bestScore = score;
  }
  return best;
}

function bestWithTies(scores: Float32Array, count: number): { index: number; score: number }[] {
  const best = topK(scores, count);
  const { index: last, score } = best.at(-1) ?? { index: 0, score: -Infinity };
  if (score === -Infinity) return best;
  for (let index = last; (index = scores.indexOf(score, index + 1)) >= 0;)
    best.push({ index, score });
  return best;
}

/** The fewest, from the first on, whose chances reach `mass`. */
const reaching: Filter = (candidates, mass, minKept) => {
  let total = 0;
  const last = candidates.findIndex(({ chance }) => (total += chance) >= mass);
  return last < 0 ? candidates : candidates.slice(0, Math.max(last + 1, minKept));
};

/** The likeliest stays, whatever its chance. */
const atLeast: Filter = (candidates, least, minKept) => {
  const floor = Math.min(least, candidates[minKept - 1]?.chance ?? 0);
  return candidates.filter(({ chance }) => chance >= floor);
};

const nearLikeliest: Filter = (candidates, share, minKept) =>
  atLeast(candidates, share * (candidates[0]?.chance ?? 0), minKept);

const atLeastForEntropy: Filter = (candidates, eta, minKept) =>
  atLeast(candidates, Math.min(eta, Math.sqrt(eta) * Math.exp(-entropyOf(candidates))), minKept);

/** Those whose surprise is nearest to the expected one, until their chances reach `mass`. */
const typical: Filter = (candidates, mass, minKept) => {
  const entropy = entropyOf(candidates);
  const distance = ({ chance }: Candidate): number => Math.abs(Math.log(chance) + entropy);
  const nearest = [...candidates].sort((a, b) => distance(a) - distance(b));
  const furthest = distance(reaching(nearest, mass, minKept).at(-1) as Candidate);
  return candidates.filter((candidate) => distance(candidate) <= furthest);
};

function entropyOf(candidates: Candidate[]): number {
  return candidates.reduce((sum, { chance }) => sum - chance * Math.log(chance), 0);
}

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
