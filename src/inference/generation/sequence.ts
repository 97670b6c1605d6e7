import { PredictionException } from '../../sdk/handler/errors.js';
import type { Encoding } from '../text/tokenizer.js';
import type { History, Processor } from './logits-processors.js';
import { chooseToken, randomFrom } from './sampling.js';
import type { Settings } from './setting-rules.js';
import type { Choice, Scores, Strategy } from './strategies/strategy.js';

/** One text being generated: its tokens so far, and when it ends. */
export class Sequence {
  readonly strategy: Strategy;
  readonly generated: number[] = [];
  /** No more tokens will come. */
  done = false;
  failure: { thrown: unknown } | undefined;

  private readonly history: History & { ids: number[] };
  private readonly endIds: number[];
  private readonly random: () => number;
  private deadline: number | undefined;

  /** @param start What the decoder begins with: the prompt itself, or an encoder-decoder's start token. */
  constructor(
    readonly prompt: Encoding,
    readonly start: readonly number[],
    readonly limit: number,
    private readonly settings: Settings,
    private readonly processors: readonly Processor[],
  ) {
    this.history = {
      prompt: prompt.ids,
      ids: [...start],
      startLength: start.length,
      maxLength: start.length + limit,
    };
    this.strategy = {
      width: 1,
      isGreedy: !settings.do_sample || settings.temperature === 0,
      choose: ([scores]): Choice[] => {
        this.advance((scores as Scores).logits);
        return this.done ? [] : [{ row: 0, token: this.generated.at(-1) as number }];
      },
    };
    this.endIds = [settings.eos_token_id].flat();
    this.random = settings.seed === undefined ? Math.random : randomFrom(settings.seed);
  }

  /** How many of its tokens the cache holds: all but the newest. */
  get cached(): number {
    return this.start.length + this.generated.length - 1;
  }

  /** Chooses the next token. Changes `logits`. */
  advance(logits: Float32Array): void {
    for (const process of this.processors) process(logits, this.history);
    const token = chooseToken(logits, this.settings, this.random);
    if (token === undefined) {
      const message = 'No token can be drawn: each is banned, or a score is not a finite number';
      this.failure = { thrown: new PredictionException(message, 400) };
      this.done = true;
      return;
    }
    this.generated.push(token);
    this.history.ids.push(token);
    this.done ||=
      this.endIds.includes(token) || this.generated.length >= this.limit || this.isOutOfTime();
  }

  /** The clock starts at the first token, so that waiting for a turn does not count. */
  private isOutOfTime(): boolean {
    const { max_time: seconds } = this.settings;
    if (seconds === undefined) return false;
    const now = performance.now();
    return now >= (this.deadline ??= now + seconds * 1000);
  }
}
