import type { Prompt } from './runners/runner.js';
import { randomFrom } from './sampling.js';
import { isSampling } from './setting-rules.js';
import { Beams } from './strategies/beams.js';
import { Course, type Steering } from './strategies/course.js';
import { Greedy, Sampling } from './strategies/one-row.js';
import type { Search } from './strategies/strategy.js';

/** One prompt being continued: by one text, or by a search among several. */
export class Sequence {
  readonly strategy: Search;
  /** No more tokens will come. */
  done = false;
  failure: { thrown: unknown } | undefined;
  /** How many of the prompt's tokens were found in the cache. */
  reused = 0;

  /**
   * @param start What the decoder begins with: the prompt itself, or an encoder-decoder's start token.
   * @param limit The most new tokens.
   * @param draw Which of a prompt's independent draws this is.
   */
  constructor(
    readonly prompt: Prompt,
    readonly start: readonly number[],
    readonly limit: number,
    steering: Steering,
    draw = 0,
  ) {
    const { settings } = steering;
    const course = new Course(prompt.ids, start, limit, steering);
    const random = isSampling(settings) ? randomFor(settings.seed, draw) : undefined;
    if (settings.num_beams > 1) this.strategy = new Beams(course, random);
    else this.strategy = random ? new Sampling(course, random) : new Greedy(course);
  }

  /** The settled tokens of its best text. A beam search has none until it ends. */
  get generated(): readonly number[] {
    return this.strategy.texts[0] ?? [];
  }
}

/** A later draw takes its seed from the first one's numbers: `seed + 1` is another request's. */
function randomFor(seed: number | undefined, draw: number): () => number {
  if (seed === undefined) return Math.random;
  const first = randomFrom(seed);
  if (draw === 0) return first;
  const numbers = Array.from({ length: draw }, first);
  return randomFrom((numbers.at(-1) as number) * 2 ** 53);
}
