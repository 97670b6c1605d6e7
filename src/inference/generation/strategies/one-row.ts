// The strategies that follow one text: each token is settled as soon as it is chosen.

import type { History } from '../logits-processors.js';
import { chooseToken, highest } from '../sampling.js';
import { nothingToDraw, type Course } from './course.js';
import type { Choice, Scores, Search } from './strategy.js';

abstract class OneRow implements Search {
  readonly width = 1;
  abstract readonly isGreedy: boolean;
  readonly texts: [number[]] = [[]];
  private readonly ids: number[];
  private readonly history: History;

  constructor(protected readonly course: Course) {
    this.ids = [...course.start];
    this.history = course.historyOf(this.ids);
  }

  choose(scores: readonly Scores[]): Choice[] {
    const { course, ids } = this;
    const { logits, ceilings } = scores[0] as Scores;
    const tell = course.steering.watch?.(scores[0] as Scores);
    course.steer(logits, this.history);
    const token = this.pick(logits, course.onlyBans(this.history) ? ceilings : undefined);
    tell?.(token);
    ids.push(token);
    this.texts[0].push(token);
    return course.ends(ids) || course.isOutOfTime() ? [] : [{ row: 0, token }];
  }

  protected abstract pick(logits: Float32Array, ceilings: Float32Array | undefined): number;
}

export class Greedy extends OneRow {
  readonly isGreedy = true;

  protected pick(logits: Float32Array, ceilings: Float32Array | undefined): number {
    return highest(logits, ceilings);
  }
}

export class Sampling extends OneRow {
  readonly isGreedy = false;

  constructor(
    course: Course,
    private readonly random: () => number,
  ) {
    super(course);
  }

  protected pick(logits: Float32Array): number {
    return chooseToken(logits, this.course.settings, this.random) ?? nothingToDraw();
  }
}
