import { PredictionException } from '../../../sdk/handler/errors.js';
import { onlyBans, type History, type Processor } from '../logits-processors.js';
import type { Settings } from '../setting-rules.js';
import type { Scores } from './strategy.js';

/** What a request lays down for all of its texts. */
export interface Steering {
  settings: Settings;
  processors: readonly Processor[];
  /** Whether the last of these tokens completes a stop string. */
  completesStop?: (ids: readonly number[]) => boolean;
  /** Set if a processor that the settings do not call for can raise a score. */
  changesScores?: boolean;
  /** Outside a beam search: sees each step's scores as the model gave them, and then the token. */
  watch?: (scores: Scores) => (token: number) => void;
}

/** What holds for every way of continuing one prompt: how its scores are changed, and when it ends. */
export class Course {
  readonly settings: Settings;
  readonly endIds: readonly number[];
  private deadline: number | undefined;

  constructor(
    private readonly prompt: readonly number[],
    readonly start: readonly number[],
    /** The most new tokens. */
    readonly limit: number,
    readonly steering: Steering,
  ) {
    this.settings = steering.settings;
    this.endIds = [this.settings.eos_token_id].flat();
  }

  historyOf(ids: readonly number[], isFirstRow = true): History {
    const { length } = this.start;
    const maxLength = length + this.limit;
    return { prompt: this.prompt, ids, startLength: length, maxLength, isFirstRow };
  }

  onlyBans(history: History): boolean {
    return !this.steering.changesScores && onlyBans(this.settings, history);
  }

  /** Changes `scores`. */
  steer(scores: Float32Array, history: History): void {
    for (const process of this.steering.processors) process(scores, history);
  }

  /** Whether a text ends with the last of `ids`, which begin with `start`. */
  ends(ids: readonly number[]): boolean {
    return (
      this.endIds.includes(ids.at(-1) as number) ||
      ids.length >= this.start.length + this.limit ||
      this.steering.completesStop?.(ids) === true
    );
  }

  /** The clock starts at the first token, so that waiting for a turn does not count. */
  isOutOfTime(): boolean {
    const { max_time: seconds } = this.settings;
    if (seconds === undefined) return false;
    const now = performance.now();
    return now >= (this.deadline ??= now + seconds * 1000);
  }
}

export function nothingToDraw(): never {
  const message = 'No token can be drawn: each is banned, or a score is not a finite number';
  throw new PredictionException(message, 400);
}
