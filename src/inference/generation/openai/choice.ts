// One of a request's texts: spelled token by token, and cut before its first stop string.

import { topK } from '../../onnx/scores.js';
import type { Encoding, Tokenizer } from '../../text/tokenizer.js';
import { Sequence } from '../sequence.js';
import type { Steering } from '../strategies/course.js';
import { logTotalOf } from '../strategies/log-total.js';
import type { Scores } from '../strategies/strategy.js';
import { TextStream } from '../text-stream.js';

/** JSON has no infinity. This is what OpenAI writes for a token that has no chance. */
const LEAST_LOGPROB = -9999;

export interface Scored {
  id: number;
  /** By the model alone, before any setting has changed the scores. */
  logprob: number;
}

export interface ScoredToken extends Scored {
  likeliest: Scored[];
  /** Where its text begins in the choice's. */
  offset: number;
  /** The same in code points, as Python counts. */
  position: number;
}

/** What a choice has added since it was last asked. */
export interface Piece {
  text: string;
  tokens: ScoredToken[];
  finish: 'stop' | 'length' | null;
}

export interface Plan {
  prompt: Encoding;
  start: readonly number[];
  limit: number;
  /** The first of the sequence's tokens, whose text is no part of the answer. */
  lead: readonly number[];
  stops: readonly string[];
  /** How many of each step's likeliest tokens are reported. Undefined without `logprobs`. */
  alternatives: number | undefined;
}

export class Choice {
  readonly sequence: Sequence;
  private readonly stream: TextStream;
  private readonly endIds: readonly number[];
  /** Text that has not been taken, which begins at `taken`. */
  private text = '';
  private taken = 0;
  private codePoints = 0;
  private readonly tokens: ScoredToken[] = [];
  private hasStopped = false;
  private isFinished = false;

  constructor(
    private readonly plan: Plan,
    private readonly steering: Steering,
    tokenizer: Tokenizer,
    draw: number,
  ) {
    this.stream = new TextStream(tokenizer, plan.lead, false);
    this.endIds = [steering.settings.eos_token_id].flat();
    const own: Steering = {
      ...steering,
      watch: (scores) => this.watch(scores),
      completesStop: (ids) => this.hasStopped || steering.completesStop?.(ids) === true,
    };
    this.sequence = new Sequence(plan.prompt, plan.start, plan.limit, own, draw);
  }

  /** Undefined if there is nothing new. */
  take(): Piece | undefined {
    if (this.isFinished) return undefined;
    const { done } = this.sequence;
    if (done && !this.hasStopped) this.add(this.stream.take(true));
    const text = this.text.slice(0, this.text.length - (done ? 0 : this.heldLength()));
    this.text = this.text.slice(text.length);
    this.taken += text.length;
    const isTaken = ({ offset }: ScoredToken): boolean =>
      offset < this.taken || (done && !this.hasStopped);
    const tokens = this.tokens.splice(0, this.tokens.findLastIndex(isTaken) + 1);
    this.isFinished = done;
    return done || text ? { text, tokens, finish: done ? this.finishReason() : null } : undefined;
  }

  private watch({ logits, logTotal }: Scores): (id: number) => void {
    const { alternatives } = this.plan;
    const raw = alternatives === undefined ? undefined : logits.slice();
    return (id) => {
      if (this.endIds.includes(id)) return;
      if (raw) {
        const total = logTotal ?? logTotalOf(raw);
        const scored = (id: number): Scored => ({
          id,
          logprob: Math.fround(Math.max(LEAST_LOGPROB, Math.min(0, (raw[id] as number) - total))),
        });
        const likeliest = alternatives
          ? topK(raw, alternatives).map(({ index }) => scored(index))
          : [];
        this.tokens.push({
          ...scored(id),
          likeliest,
          offset: this.taken + this.text.length,
          position: this.codePoints,
        });
      }
      this.stream.add([id]);
      this.add(this.stream.take(false));
    };
  }

  private add(fresh: string): void {
    const { length } = this.text;
    this.text += fresh;
    this.codePoints += Array.from(fresh).length;
    const found = this.plan.stops
      .map((stop) => this.text.indexOf(stop, length - stop.length + 1))
      .filter((at) => at >= 0);
    if (found.length === 0) return;
    this.text = this.text.slice(0, Math.min(...found));
    this.hasStopped = true;
  }

  /** The end of the text, where it may be the start of a stop string. */
  private heldLength(): number {
    let held = 0;
    for (const stop of this.plan.stops)
      for (let length = Math.min(stop.length - 1, this.text.length); length > held; length--)
        if (this.text.endsWith(stop.slice(0, length))) held = length;
    return held;
  }

  private finishReason(): 'stop' | 'length' {
    const { start, generated, limit } = this.sequence;
    const { settings, completesStop } = this.steering;
    if (this.hasStopped || completesStop?.([...start, ...generated])) return 'stop';
    const isForced = generated.length === limit && settings.forced_eos_token_id !== undefined;
    return this.endIds.includes(generated.at(-1) ?? -1) && !isForced ? 'stop' : 'length';
  }
}
