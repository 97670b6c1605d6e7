// How far a variant's answers are the original's, in its task's own terms.

import type { Measure } from '../../../handlers/task.js';
import { parseJsonBytes } from '../../formats/values/media.js';
import { isRecord } from '../../formats/values/record.js';
import { compareAnswers } from '../compare/answers/compare-answers.js';
import { hasFailed, type Answer } from '../compare/side.js';

/** For each: the default `--min-agreement`, and below what a model is plainly broken. */
export const STANDARDS: Record<Measure, { least: number; broken: number }> = {
  cosine: { least: 0.995, broken: 0.8 },
  'top labels': { least: 0.99, broken: 0.5 },
  'top tokens': { least: 0.97, broken: 0.4 },
  entities: { least: 0.98, broken: 0.5 },
  answers: { least: 0.98, broken: 0.4 },
  'next tokens': { least: 0.97, broken: 0.4 },
  // An answer of many numbers can miss the tolerance in one of them, and be of use all the same.
  detections: { least: 0.98, broken: 0 },
  pixels: { least: 0.98, broken: 0 },
  numbers: { least: 1, broken: 0 },
};

/** How far a score may move, where labels alone would show too little. */
const SCORE_TOLERANCE = 0.05;
/** For scores that are no probabilities, this share of their range if that is more. */
const SHARE_OF_RANGE = 0.02;
/** If the original gives this share of the samples one label, a model that gave it to all would pass. */
const ONE_SIDED = 0.9;

/** What the original answered. */
export interface Expected {
  measure: Measure;
  answers: Answer[];
  /** For each answer of a generator, and each text in it: how many of its tokens are not new. */
  starts?: number[][];
  /** For `numbers`. */
  tolerance: number;
  threshold?: number;
}

export interface Agreement {
  /** From 0 to 1. */
  value: number;
  text: string;
  /** Requests that only the variant failed. */
  failures: number;
  /** Whether its numbers have little to do with the original's. */
  isBroken: boolean;
}

type Pair = [old: Answer, next: Answer, at: number];
type Tally = [same: number, of: number];

export function agreementOf(expected: Expected, answers: Answer[]): Agreement {
  const { measure } = expected;
  const all = expected.answers.map((old, at): Pair => [old, answers[at] as Answer, at]);
  const pairs = all.filter(([old, next]) => !hasFailed(old) && !hasFailed(next));
  const failures = all.length - pairs.length;
  const [value, text] = measure === 'cosine' ? byCosine(pairs) : byShare(expected, pairs);
  const isBroken =
    failures > 0 ||
    value < STANDARDS[measure].broken ||
    (measure === 'numbers' && areUnrelated(pairs));
  if (failures === 0) return { value, text, failures, isBroken };
  return { value: 0, text: `${failures} of ${all.length} requests fail`, failures, isBroken };
}

/** Rounded down, so that a figure that misses a limit never reads as meeting it. */
export const shown = (value: number, digits: number): string =>
  (Math.floor(value * 10 ** digits + 1e-6) / 10 ** digits).toFixed(digits);

function byCosine(pairs: Pair[]): [number, string] {
  const vectorsIn = (value: unknown): number[][] =>
    Array.isArray(value) && Array.isArray(value[0]) ? value.flatMap(vectorsIn) : [numbersIn(value)];
  const cosines = pairs
    .flatMap(([old, next]) => {
      const ours = vectorsIn(jsonOf(next));
      return vectorsIn(jsonOf(old)).map((vector, at) => cosineOf(vector, ours[at] ?? []));
    })
    .sort((a, b) => a - b);
  const [least = 0, middle = 0] = [cosines[0], cosines[cosines.length >> 1]];
  return [least, `cosine ${shown(least, 4)} at worst, ${shown(middle, 4)} at the median`];
}

function byShare(expected: Expected, pairs: Pair[]): [number, string] {
  const [tally, what] = ruleFor(expected);
  const [same, of] = pairs.map(tally).reduce(([a, b], [c, d]) => [a + c, b + d], [0, 0]);
  if (of === 0) return [0, `the samples give no ${what}`];
  return [same / of, `${shown(same / of, 3)}: ${same} of ${of} ${what}`];
}

function ruleFor(expected: Expected): [(pair: Pair) => Tally, string] {
  const { measure, answers, starts, threshold } = expected;
  const by =
    (choices: (value: unknown) => unknown[]) =>
    ([old, next]: Pair): Tally => {
      const [theirs, ours] = [choices(jsonOf(old)), choices(jsonOf(next))];
      const same = theirs.filter((choice, at) => choice === ours[at]).length;
      return [same, Math.max(theirs.length, ours.length)];
    };
  const within = (
    tolerance: number,
    comparison?: 'boxes' | 'pixels',
  ): [(pair: Pair) => Tally, string] => [
    ([old, next]) => [
      Number(compareAnswers(old, next, { tolerance, comparison, threshold }).outcome === 'agree'),
      1,
    ],
    `answers within ${tolerance}`,
  ];
  switch (measure) {
    case 'top labels':
      return labelRule(answers);
    case 'top tokens':
      return [by(topTokensOf), measure];
    case 'answers':
      return [by((value) => recordsIn(value).map(({ answer }) => answer)), measure];
    case 'entities':
      return [sameEntities, measure];
    case 'next tokens':
      return [(pair) => sameTokens(pair, starts?.[pair[2]] ?? []), measure];
    case 'detections':
      return within(SCORE_TOLERANCE, 'boxes');
    case 'pixels':
      return within(SCORE_TOLERANCE, 'pixels');
    default:
      return within(expected.tolerance);
  }
}

function scoresIn(record: Record<string, unknown>): [string, number][] {
  const { labels, scores } = record;
  return Array.isArray(labels) && Array.isArray(scores)
    ? labels.map((label, at) => [String(label), Number(scores[at])])
    : (Object.entries(record) as [string, number][]);
}

function labelRule(answers: Answer[]): [(pair: Pair) => Tally, string] {
  const topsOf = (answer: Answer): [string, number][] =>
    recordsIn(jsonOf(answer)).map((record) =>
      scoresIn(record).reduce((best, next) => (next[1] > best[1] ? next : best)),
    );
  const tops = answers.filter((answer) => !hasFailed(answer)).flatMap(topsOf);
  const counts = new Map<string, number>();
  for (const [label] of tops) counts.set(label, (counts.get(label) ?? 0) + 1);
  const scores = tops.map(([, score]) => score).sort((a, b) => a - b);
  const range = (scores.at(-1) ?? 0) - (scores[0] ?? 0);
  const isOneSided = [...counts.values()].some((count) => count >= ONE_SIDED * tops.length);
  const slack = isOneSided
    ? Number(Math.max(SCORE_TOLERANCE, SHARE_OF_RANGE * range).toPrecision(2))
    : Infinity;
  const tally = ([old, next]: Pair): Tally => {
    const [theirs, ours] = [topsOf(old), topsOf(next)];
    const same = theirs.filter(
      ([label, score], at) => ours[at]?.[0] === label && Math.abs(ours[at][1] - score) <= slack,
    );
    return [same.length, theirs.length];
  };
  return [tally, isOneSided ? `top labels with a score within ${slack}` : 'top labels'];
}

/** Each mask has a list of candidates. */
function topTokensOf(value: unknown): unknown[] {
  if (!Array.isArray(value)) return [];
  return isRecord(value[0]) ? [value[0].token] : value.flatMap(topTokensOf);
}

function sameEntities([old, next]: Pair): Tally {
  const keysIn = (value: unknown, path = ''): string[] =>
    Array.isArray(value)
      ? value.flatMap((item, at) => keysIn(item, Array.isArray(item) ? `${path}${at}.` : path))
      : recordsIn(value).map(({ entity, entity_group: group, start, end }) =>
          JSON.stringify([path, entity ?? group, start, end]),
        );
  const [theirs, ours] = [new Set(keysIn(jsonOf(old))), new Set(keysIn(jsonOf(next)))];
  return [[...theirs].filter((key) => ours.has(key)).length, new Set([...theirs, ...ours]).size];
}

/** Tokens are compared for as long as both sides have the same ones before them. */
function sameTokens([old, next]: Pair, starts: number[]): Tally {
  const ours = tokensOf(next);
  let [same, of] = [0, 0];
  tokensOf(old).forEach((theirs, text) => {
    const length = Math.max(theirs.length, ours[text]?.length ?? 0);
    for (let at = starts[text] ?? 0; at < length; at++) {
      of++;
      if (theirs[at] !== ours[text]?.[at]) break;
      same++;
    }
  });
  return [same, of];
}

/** Of each text in a generator's answer to `return_tensors`. */
export function tokensOf(answer: Answer): number[][] {
  return recordsIn(jsonOf(answer)).map((record) => Object.values(record)[0] as number[]);
}

/** By the median cosine of all the numbers in an answer. */
function areUnrelated(pairs: Pair[]): boolean {
  const cosines = pairs.map(([old, next]) =>
    cosineOf(numbersIn(jsonOf(old)), numbersIn(jsonOf(next))),
  );
  return 2 * cosines.filter((cosine) => cosine < STANDARDS.cosine.broken).length > pairs.length;
}

/** 1 for equal vectors, and 0 where there is none or it is below that. */
function cosineOf(a: number[], b: number[]): number {
  if (a.length !== b.length) return 0;
  if (a.every((value, at) => value === b[at])) return 1;
  const dot = (x: number[], y: number[]): number =>
    x.reduce((sum, value, at) => sum + value * (y[at] ?? 0), 0);
  return Math.max(0, Math.min(1, dot(a, b) / Math.sqrt(dot(a, a) * dot(b, b)))) || 0;
}

function numbersIn(value: unknown): number[] {
  if (typeof value === 'number') return [value];
  return typeof value === 'object' && value ? Object.values(value).flatMap(numbersIn) : [];
}

function recordsIn(value: unknown): Record<string, unknown>[] {
  return [value].flat(Infinity).filter(isRecord);
}

function jsonOf({ body }: Answer): unknown {
  try {
    return parseJsonBytes(body);
  } catch {
    return undefined;
  }
}
