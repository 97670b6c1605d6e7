import { LEAST_PREFIX, type Cache } from './cache/cache.js';
import type { Seat } from './cache/seat.js';
import { pathTo } from './cache/token-store.js';
import type { PromptLookup } from './prompt-lookup.js';
import type { Feed } from './runners/runner.js';
import type { Sequence } from './sequence.js';
import { scoredSteps, type ScoredStep } from './steps-channel.js';
import type { Scores } from './strategies/strategy.js';

/** What the scheduler needs of a sequence. */
export type Scheduled = Pick<
  Sequence,
  'prompt' | 'start' | 'limit' | 'strategy' | 'done' | 'failure'
> & {
  reused?: number;
  /** If it is watched: how many times its strategy has chosen, and when it first did. */
  progress?: { tokens: number; firstAt: number };
  probe?: Probe;
  /** What its steps are published under, where its prompt's ids do not tell it from others. */
  publishedAs?: readonly number[];
};

/** Tokens that are read and forgotten before the start is. Their scores may change the start, but not its length. */
export interface Probe {
  ids: readonly number[];
  see(scores: Scores): void;
}

export interface JobFeed extends Feed {
  job: Job;
}

/** A sequence that has a seat: first its prompt is read, and then a token for each row at each step. */
export class Job {
  /** The token that each row is about to read. Empty until the prompt has been read. */
  private next: number[] = [];
  private hasBegun = false;
  private probe: Probe | undefined;
  /** An earlier job that is reading the same prefix, and how long that is. */
  private leader: { job: Job; length: number } | undefined;

  constructor(
    readonly sequence: Scheduled,
    readonly seat: Seat,
    private readonly lookup: PromptLookup | undefined,
  ) {
    this.probe = sequence.probe;
  }

  get unread(): number {
    return this.next.length > 0 ? 0 : this.opening.length - this.seat.length;
  }

  private get opening(): readonly number[] {
    return this.probe?.ids ?? this.sequence.start;
  }

  /** Lets it wait for the prefix that one of these is about to compute. */
  follow(others: readonly Job[]): void {
    const { start } = this.sequence;
    for (const job of others) {
      if (job.unread === 0) continue;
      let length = 0;
      while (length < start.length - 1 && start[length] === job.sequence.start[length]) length++;
      if (length >= LEAST_PREFIX && length > (this.leader?.length ?? 0))
        this.leader = { job, length };
    }
  }

  /** Takes what is cached of its prompt. False while it waits for more of that. */
  begin(cache: Cache): boolean {
    if (this.hasBegun) return true;
    const { leader } = this;
    if (leader && !leader.job.sequence.done && leader.job.seat.length < leader.length) return false;
    this.leader = undefined;
    cache.reuse(this.seat, this.sequence.start);
    this.sequence.reused = this.seat.length;
    return (this.hasBegun = true);
  }

  /** The next part of its prompt. */
  read(most: number): JobFeed {
    const { seat, unread } = this;
    const ids = this.opening.slice(seat.length, seat.length + most);
    return { job: this, seat, ids: [ids], wanted: ids.length === unread ? 1 : 0 };
  }

  /** Its newest tokens, and a guess at up to `guessed` more. */
  step(guessed: number): JobFeed {
    const { seat, sequence, next, lookup } = this;
    const left = sequence.start.length + sequence.limit - seat.length - 2;
    const guess = lookup?.guess(Math.min(guessed, left)) ?? [];
    return { job: this, seat, ids: next.map((id) => [id, ...guess]), wanted: 1 + guess.length };
  }

  /** Has the strategy choose, for as long as it chooses what was guessed. */
  advance({ ids: [fed = []], wanted }: Feed, scores: Scores[]): void {
    const { seat, sequence } = this;
    if (this.probe && wanted > 0) {
      this.probe.see(scores[0] as Scores);
      this.probe = undefined;
      return seat.rewind(0);
    }
    const end = seat.length;
    for (let ahead = wanted - 1; ahead >= 0; ahead--) {
      const own = wanted === 1 ? scores : scores.splice(0, 1);
      if (scoredSteps.hasSubscribers) this.publish(own, end - ahead);
      const choices = sequence.strategy.choose(own);
      if (sequence.progress?.tokens === 0) sequence.progress.firstAt = performance.now();
      if (sequence.progress) sequence.progress.tokens++;
      this.next = choices.map(({ token }) => token);
      for (const token of this.next) this.lookup?.push(token);
      if (ahead > 0 && this.next[0] === fed.at(-ahead)) continue;

      if (ahead > 0) seat.rewind(end - ahead);
      if (choices.length > 0) seat.branch(choices.map(({ row }) => row));
      else sequence.done = true;
      return;
    }
  }

  fail(thrown: unknown): void {
    Object.assign(this.sequence, { done: true, failure: { thrown } });
  }

  private publish(scores: Scores[], length: number): void {
    const { start, publishedAs: prompt = this.sequence.prompt.ids } = this.sequence;
    scores.forEach(({ logits }, row) => {
      const path = pathTo(this.seat.rows[row]).slice(start.length, length);
      const generated = path.map(({ id }) => id);
      scoredSteps.publish({ prompt, generated, logits } satisfies ScoredStep);
    });
  }
}
