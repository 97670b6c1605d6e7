// Beam search, step for step as in Transformers 4.57, with its float32 scores. As there, a text is
// put out of the running by a penalty and not removed, which shows when too few texts can be found.

import {
  bestCandidates,
  drawnCandidates,
  PENALTY,
  type Beam,
  type Candidate,
} from './candidates.js';
import type { Course } from './course.js';
import { bestOf } from './ranking.js';
import type { Choice, Scores, Search } from './strategy.js';

/** A place among the best texts so far. At first each is empty. */
interface Result {
  candidate?: Candidate;
  /** With the length penalty. */
  score: number;
  isFinished: boolean;
}

type Judged = Candidate & { ends: boolean };

const { fround } = Math;

export class Beams implements Search {
  readonly isGreedy = false;
  readonly width: number;
  /** Empty until the search ends. */
  texts: number[][] = [];
  private beams: Beam[];
  private results: Result[];
  private steps = 0;

  /** @param random Given if the candidates are drawn. */
  constructor(
    private readonly course: Course,
    private readonly random?: () => number,
  ) {
    const length = (this.width = course.settings.num_beams);
    // A beam's list is only ever added to for a moment, but `start` is shared with other sequences.
    const ids = [...course.start];
    this.beams = Array.from({ length }, (_, rank) => ({ ids, row: 0, score: rank && PENALTY }));
    this.results = Array.from({ length }, () => ({ score: PENALTY, isFinished: false }));
  }

  /** The sum of the best text's log-probabilities, once the search has ended. */
  get bestTotal(): number {
    return this.results[0]?.candidate?.score ?? NaN;
  }

  choose(scores: readonly Scores[]): Choice[] {
    this.steps++;
    const candidates = this.candidatesFrom(scores);
    this.record(candidates);
    const running = bestOf(
      candidates.map((one) => (one.ends ? { ...one, score: fround(one.score + PENALTY) } : one)),
      this.width,
    );
    if (candidates.some(({ ends }) => !ends) && this.canImprove((running[0] as Candidate).score))
      return this.follow(running);

    const { start, settings } = this.course;
    this.texts = this.results
      .slice(0, settings.num_return_sequences)
      .map(({ candidate }) =>
        candidate ? [...candidate.beam.ids.slice(start.length), candidate.token] : [],
      );
    return [];
  }

  private candidatesFrom(scores: readonly Scores[]): Judged[] {
    const { course, beams, random } = this;
    // Enough that a full set goes on, even if each beam's best tokens all end it.
    const count = Math.max(2, 1 + course.endIds.length) * this.width;
    const candidates = random
      ? drawnCandidates(course, beams, scores, count, random)
      : bestCandidates(course, beams, scores, count);
    const isLate = course.isOutOfTime();
    return candidates.map(({ beam, token, score }) => {
      beam.ids.push(token);
      const ends = isLate || course.ends(beam.ids);
      beam.ids.pop();
      return { beam, token, score, ends };
    });
  }

  /** Only the first candidates may finish. The others are in reserve. */
  private record(candidates: readonly Judged[]): void {
    const fresh = candidates.map((candidate, rank): Result => {
      const isFinished = candidate.ends && rank < this.width;
      const score = this.perLength(candidate.score, this.steps);
      return { candidate, score: isFinished ? score : fround(score + PENALTY), isFinished };
    });
    this.results = bestOf([...this.results, ...fresh], this.width);
  }

  /** Whether the best running beam may yet beat the worst result. */
  private canImprove(score: number): boolean {
    const { results, course } = this;
    const { early_stopping: early, length_penalty: penalty } = course.settings;
    if (early === true && results.every(({ isFinished }) => isFinished)) return false;
    const hope = this.perLength(
      score,
      early === 'never' && penalty > 0 ? course.limit : this.steps,
    );
    const worst = Math.min(...results.map((result) => result.score));
    return results.some(({ isFinished }) => hope > (isFinished ? worst : PENALTY));
  }

  private perLength(score: number, length: number): number {
    return fround(score / fround(length ** this.course.settings.length_penalty));
  }

  /** Beams that are the same text, as all are after a forced first token, take one row. */
  private follow(running: readonly Candidate[]): Choice[] {
    const rows: (Choice & { ids: number[] })[] = [];
    this.beams = running.map(({ beam, token, score }) => {
      let row = rows.findIndex((one) => one.row === beam.row && one.token === token);
      if (row < 0) row = rows.push({ row: beam.row, token, ids: beam.ids.concat(token) }) - 1;
      return { ids: rows[row]?.ids as number[], row, score };
    });
    return rows.map(({ row, token }) => ({ row, token }));
  }
}
