import { stack, type Tensor } from '../../formats/tensor/tensor.js';
import type { OnnxModel } from '../onnx/model.js';
import { feedsFor } from '../text/run-encoder.js';
import { regroup, type Cohort, type Decoder } from './decoder.js';
import type { Sequence } from './sequence.js';

/** Each holds a cache of many megabytes. More wait for their turn. */
const MAX_SEQUENCES = 64;

/** Advances all of a model's sequences together, whichever requests they belong to. */
export class Engine {
  private waiting: Sequence[] = [];
  private cohorts: Cohort[] = [];
  private stepping: Promise<void> | undefined;

  constructor(
    private readonly decoder: Decoder,
    private readonly encoder: OnnxModel | undefined,
    private readonly padId: number,
  ) {}

  /** It joins at the next step, and leaves once it is done. */
  add(sequence: Sequence): void {
    this.waiting.push(sequence);
  }

  /** Frees the caches that no one needs any more. */
  release(): void {
    this.cohorts = this.cohorts.filter(({ members }) => members.some(({ done }) => !done));
  }

  /** Gives every sequence one more token, or its failure. Callers that ask meanwhile share the step. */
  step(): Promise<void> {
    return (this.stepping ??= this.advance().finally(() => (this.stepping = undefined)));
  }

  private async advance(): Promise<void> {
    // The other requests of a batch are about to add their sequences.
    await new Promise(setImmediate);
    const groups =
      this.decoder.canPad && !this.encoder
        ? [this.cohorts]
        : this.cohorts.map((cohort) => [cohort]);
    const running = groups.flatMap((group) => regroup(group) ?? []);
    this.cohorts = running;
    this.waiting = this.waiting.filter(({ done }) => !done);
    const joining = this.waiting.splice(
      0,
      MAX_SEQUENCES - running.flatMap(({ members }) => members).length,
    );

    const fresh = this.startingTogether(joining).map((members): Cohort => ({
      members,
      cache: {},
      fixed: {},
    }));
    const all = [...running, ...fresh];
    for (const cohort of all) {
      try {
        if (this.encoder && fresh.includes(cohort)) await this.encode(this.encoder, cohort);
        await this.decoder.step(cohort);
      } catch (thrown) {
        for (const member of cohort.members)
          Object.assign(member, { done: true, failure: { thrown } });
      }
    }
    this.cohorts = all;
    this.release();
  }

  private startingTogether(joining: Sequence[]): Sequence[][] {
    // A prompt is read by itself: padding it would multiply its logits, which are as wide as the vocabulary.
    if (!this.encoder) return joining.map((sequence) => [sequence]);
    // Padding that either half cannot be told of would be read as text.
    const canPad =
      this.decoder.masksEncoder &&
      this.encoder.inputs.some(({ name }) => name === 'attention_mask');
    const keyOf = ({ prompt }: Sequence): number => (canPad ? 0 : prompt.ids.length);
    return [...new Set(joining.map(keyOf))].map((key) =>
      joining.filter((sequence) => keyOf(sequence) === key),
    );
  }

  private async encode(encoder: OnnxModel, { members, fixed }: Cohort): Promise<void> {
    const length = Math.max(...members.map(({ prompt }) => prompt.ids.length));
    const rows = members.map(({ prompt }) => feedsFor(encoder, prompt, length, this.padId));
    const feeds = Object.fromEntries(
      encoder.inputs.map(({ name }) => [name, stack(rows.map((row) => row[name] as Tensor))]),
    );
    fixed.encoder_hidden_states = Object.values(await encoder.run(feeds))[0] as Tensor;
    if (feeds.attention_mask) fixed.encoder_attention_mask = feeds.attention_mask;
  }
}
