// One step's candidates in a beam search: of all tokens after all beams, the best few, or a few drawn.

import type { History } from '../logits-processors.js';
import { nextAbove } from '../next-above.js';
import { candidatesFor } from '../sampling.js';
import { nothingToDraw, type Course } from './course.js';
import { logTotalOf, normalize } from './log-total.js';
import { bestOf, HEAP_RATIO, Shortlist } from './ranking.js';
import type { Scores } from './strategy.js';

/** What Transformers adds to a score to put it out of the running. */
export const PENALTY = -1e9;

export interface Beam {
  /** Beams with the same tokens share a row, and this list. */
  ids: number[];
  row: number;
  /** The sum of its tokens' log-probabilities, in float32. */
  score: number;
}

export interface Candidate {
  beam: Beam;
  token: number;
  score: number;
}

/** A token's steered log-probability is its value less the offset. */
interface Row {
  values: Float32Array;
  offset: number;
  ceilings?: Float32Array;
}

/** More than two roundings to float32 can move a sum, as a share of its terms. */
const SLACK = 2 ** -21;

const { fround } = Math;

export function bestCandidates(
  course: Course,
  beams: readonly Beam[],
  scores: readonly Scores[],
  count: number,
): Candidate[] {
  const rows = steeredRows(course, beams, scores, course.settings.renormalize_logits);
  const rowOf = (beam: Beam): Row => rows[beam.row] as Row;
  if (count * HEAP_RATIO > beams.length * (rows[0] as Row).values.length) {
    const all = beams.flatMap((beam) =>
      Array.from(rowOf(beam).values, (_, token) => candidateOf(beam, rowOf(beam), token)),
    );
    return bestOf(all, count);
  }
  const shortlist = new Shortlist<Candidate>(count);
  for (const beam of beams) offerRow(shortlist, beam, rowOf(beam));
  return shortlist.ranked();
}

/** Drawn without replacement, in the order of the draws. There are fewer if the filters leave fewer. */
export function drawnCandidates(
  course: Course,
  beams: readonly Beam[],
  scores: readonly Scores[],
  count: number,
  random: () => number,
): Candidate[] {
  const { settings, endIds } = course;
  const rows = steeredRows(course, beams, scores);
  const drawn = beams
    .filter(({ score }) => score > PENALTY / 2)
    .flatMap((beam) => {
      const { values, offset } = rows[beam.row] as Row;
      // One more than the end tokens, so that the beam can go on.
      return candidatesFor(values, settings, Math.max(2, endIds.length + 1)).map(
        ({ id, chance }) => {
          const own = settings.renormalize_logits
            ? Math.log(chance)
            : fround((values[id] as number) - offset) / settings.temperature;
          const score = fround(fround(own) + beam.score);
          // Ranking by a score plus Gumbel noise is drawing by its exponential.
          return { beam, token: id, score, luck: score - Math.log(-Math.log(random())) };
        },
      );
    });
  if (drawn.length === 0) nothingToDraw();
  const lucks = Float64Array.from(drawn, ({ luck }) => luck).sort();
  const least = lucks.at(-count) ?? -Infinity;
  return drawn
    .filter(({ luck }) => luck >= least)
    .sort((a, b) => b.luck - a.luck)
    .slice(0, count);
}

function steeredRows(
  course: Course,
  beams: readonly Beam[],
  scores: readonly Scores[],
  renormalizes = false,
): Row[] {
  return scores.map(({ logits: values, logTotal = logTotalOf(values), ceilings }, row) => {
    const { ids } = beams.find((beam) => beam.row === row) as Beam;
    const history = course.historyOf(ids, row === 0);
    if (!course.onlyBans(history)) {
      normalize(values, logTotal);
      course.steer(values, history);
      return { values, offset: renormalizes ? logTotalOf(values) : 0 };
    }
    // A ban is the same before and after the subtraction, which then only the few best need.
    if (renormalizes)
      return { values, offset: banAndTotal(course, history, values, logTotal), ceilings };
    course.steer(values, history);
    return { values, offset: logTotal, ceilings };
  });
}

/** All zeros between calls. */
let probe = new Float32Array(0);

/** Applies the bans, and gives the new `logTotal`: taking out a few terms is quicker than a new sum. */
function banAndTotal(
  course: Course,
  history: History,
  values: Float32Array,
  logTotal: number,
): number {
  if (probe.length !== values.length) probe = new Float32Array(values.length);
  course.steer(probe, history);
  let lost = 0;
  for (let id = -1; (id = probe.indexOf(-Infinity, id + 1)) >= 0;) {
    lost += Math.exp((values[id] as number) - logTotal);
    values[id] = -Infinity;
    probe[id] = 0;
  }
  // What is left of a total that was mostly banned would be too inexact.
  return lost < 0.5 ? logTotal + Math.log1p(-lost) : logTotalOf(values);
}

function candidateOf(beam: Beam, { values, offset }: Row, token: number): Candidate {
  return { beam, token, score: fround(fround((values[token] as number) - offset) + beam.score) };
}

function offerRow(shortlist: Shortlist<Candidate>, beam: Beam, row: Row): void {
  const { values, offset, ceilings } = row;
  for (let token = 0; token < values.length; token++) {
    const { bar = NaN } = shortlist;
    const slack = SLACK * (Math.abs(bar) + Math.abs(beam.score) + Math.abs(offset));
    token = nextAbove(values, token, bar - beam.score + offset - slack, ceilings);
    if (token < values.length) shortlist.offer(candidateOf(beam, row, token));
  }
}
