import { softmax, topK } from '../onnx/scores.js';
import type { Encoding } from '../text/tokenizer.js';
import type { Settings } from './settings.js';

/** One text being generated: its tokens so far, and how the next is chosen. */
export class Sequence {
  readonly generated: number[] = [];
  /** No more tokens will come. */
  done = false;
  failure: { thrown: unknown } | undefined;

  private readonly seen: Set<number>;
  private readonly endIds: number[];
  private readonly random: () => number;

  /** @param start What the decoder begins with: the prompt itself, or an encoder-decoder's start token. */
  constructor(
    readonly prompt: Encoding,
    readonly start: readonly number[],
    private readonly limit: number,
    private readonly settings: Settings,
  ) {
    this.seen = new Set(start);
    this.endIds = [settings.eos_token_id].flat();
    this.random = settings.seed === undefined ? Math.random : randomFrom(settings.seed);
  }

  /** How many of its tokens the cache holds: all but the newest. */
  get cached(): number {
    return this.start.length + this.generated.length - 1;
  }

  /** Chooses the next token. Changes `logits`. */
  advance(logits: Float32Array): void {
    const { repetition_penalty: penalty, min_new_tokens: least } = this.settings;
    for (const id of penalty === 1 ? [] : this.seen) {
      const logit = logits[id] ?? 0;
      logits[id] = logit < 0 ? logit * penalty : logit / penalty;
    }
    if (this.generated.length < least) for (const id of this.endIds) logits[id] = -Infinity;

    const token = this.choose(logits);
    this.generated.push(token);
    this.seen.add(token);
    this.done ||= this.endIds.includes(token) || this.generated.length >= this.limit;
  }

  private choose(logits: Float32Array): number {
    const { do_sample: samples, temperature, top_k: k, top_p: p } = this.settings;
    if (!samples || temperature === 0) return topK(logits, 1)[0]?.index ?? 0;

    const candidates = topK(logits, k || logits.length);
    const chances = softmax(candidates.map(({ score }) => score / temperature));
    // The nucleus is the fewest candidates whose chances reach top_p.
    let [count, total] = [0, 0];
    do total += chances[count++] ?? 0;
    while (total < p && count < chances.length);

    let rest = this.random() * total;
    const chosen = chances.subarray(0, count).findIndex((chance) => (rest -= chance) < 0);
    return candidates[Math.max(chosen, 0)]?.index ?? 0;
  }
}

/** SplitMix64. A sequence has its own, so that its batch does not change what it draws. */
function randomFrom(seed: number): () => number {
  const wrap = (value: bigint): bigint => BigInt.asUintN(64, value);
  let state = BigInt(seed);
  return () => {
    let mixed = (state = wrap(state + 0x9e3779b97f4a7c15n));
    mixed = wrap((mixed ^ (mixed >> 30n)) * 0xbf58476d1ce4e5b9n);
    mixed = wrap((mixed ^ (mixed >> 27n)) * 0x94d049bb133111ebn);
    return Number((mixed ^ (mixed >> 31n)) >> 11n) / 2 ** 53;
  };
}
