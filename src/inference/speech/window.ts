// One window of a recording, as a sequence for the scheduler.

import type { Probe, Scheduled } from '../generation/job.js';
import { processorsFor } from '../generation/logits-processors.js';
import type { Prompt } from '../generation/runners/runner.js';
import { Sequence } from '../generation/sequence.js';
import type { Settings } from '../generation/setting-rules.js';
import { Beams } from '../generation/strategies/beams.js';
import type { Steering } from '../generation/strategies/course.js';
import { logTotalOf } from '../generation/strategies/log-total.js';
import type { Scores, Search } from '../generation/strategies/strategy.js';
import { timestampRules } from './timestamps.js';
import { DETECTED, type Whisper } from './whisper.js';

export interface Plan {
  settings: Settings;
  /** With the prompt, if there is one. It may hold `DETECTED`. */
  start: readonly number[];
  limit: number;
  timestamps: boolean;
  /** Whether to find the two figures that tell how sure the model is. */
  measures: boolean;
}

export class Window implements Scheduled {
  done = false;
  failure: Scheduled['failure'];
  readonly probe: Probe | undefined;
  /** How likely the model finds it that no one speaks. */
  noSpeech = NaN;
  private sequence: Sequence;
  private logprob = 0;

  /** @param label What tells it from any other window, for whoever listens to the steps. */
  constructor(
    readonly prompt: Prompt,
    private readonly label: () => number[],
    private readonly plan: Plan,
    private readonly whisper: Whisper,
  ) {
    this.sequence = this.sequenceFrom(plan.start);
    if (plan.measures || plan.start.includes(DETECTED))
      this.probe = { ids: [whisper.startId], see: (scores) => this.listen(scores) };
  }

  get start(): readonly number[] {
    return this.sequence.start;
  }

  get limit(): number {
    return this.plan.limit;
  }

  get strategy(): Search {
    return this.sequence.strategy;
  }

  get publishedAs(): number[] {
    return [...this.label(), ...this.start];
  }

  /** Without the token that ends it. */
  get ids(): readonly number[] {
    const { generated } = this.sequence;
    return this.endIds.includes(generated.at(-1) as number) ? generated.slice(0, -1) : generated;
  }

  get meanLogprob(): number {
    const { strategy, generated } = this.sequence;
    return (strategy instanceof Beams ? strategy.bestTotal : this.logprob) / generated.length;
  }

  private get endIds(): number[] {
    return [this.plan.settings.eos_token_id].flat();
  }

  private listen({ logits, logTotal = logTotalOf(logits) }: Scores): void {
    const { languageIds, firstTimestampId } = this.whisper;
    this.noSpeech = Math.exp((logits[firstTimestampId - 2] as number) - logTotal);
    if (!this.start.includes(DETECTED)) return;
    const scoreOf = (id: number): number => logits[id] as number;
    const language = [...languageIds.values()].reduce((a, b) => (scoreOf(b) > scoreOf(a) ? b : a));
    this.sequence = this.sequenceFrom(this.start.map((id) => (id === DETECTED ? language : id)));
  }

  private sequenceFrom(start: readonly number[]): Sequence {
    const { settings, timestamps, measures, limit } = this.plan;
    const rules = timestamps ? [timestampRules(this.whisper, this.endIds[0] ?? 0)] : [];
    const watch: Steering['watch'] = ({ logits, logTotal = logTotalOf(logits) }) => {
      const raw = logits.slice();
      return (id) => void (this.logprob += (raw[id] as number) - logTotal);
    };
    return new Sequence(this.prompt, start, limit, {
      settings,
      processors: [...processorsFor(settings), ...rules],
      // Renormalizing finds the bans on made-up scores, which these rules would misread.
      changesScores: timestamps && settings.renormalize_logits,
      watch: measures ? watch : undefined,
    });
  }
}
