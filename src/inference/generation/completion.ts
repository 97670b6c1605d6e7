import { cleanedUp, type Tokenizer } from '../text/tokenizer.js';
import type { Sequence } from './sequence.js';
import type { Settings } from './setting-rules.js';

/** A character whose bytes have not all come decodes as this. */
const INCOMPLETE = /\ufffd+$/;
/** An end from which cleaning up may yet take a space. */
const UNSETTLED = /(?: (?:'[vr]?|n'?)?)+$/;

/** Follows a sequence token by token, as text. The engine may be ahead of it. */
export class Completion {
  /** Whether the text is complete. */
  ended = false;
  private count = 0;
  private sentLength = 0;
  /** How much of the spelled text has been searched for stop strings. */
  private searched: number | undefined;
  private startText: Promise<string> | undefined;

  /** @param lead The first of the sequence's tokens, whose text is no part of the completion. */
  constructor(
    readonly sequence: Sequence,
    private readonly tokenizer: Tokenizer,
    private readonly settings: Settings,
    private readonly lead: readonly number[],
  ) {}

  get needsStep(): boolean {
    return !this.sequence.done && this.count === this.sequence.generated.length;
  }

  get ids(): number[] {
    return [...this.sequence.start, ...this.sequence.generated.slice(0, this.count)];
  }

  /** Takes in the tokens that have come. As in Transformers, the token that completes a stop string is kept. */
  async catchUp(): Promise<void> {
    const { sequence } = this;
    const stops = [this.settings.stop_strings].flat();
    if (sequence.failure) throw sequence.failure.thrown;
    while (!this.ended && this.count < sequence.generated.length) {
      this.count++;
      this.ended = sequence.done && this.count === sequence.generated.length;
      if (stops.length > 0 && (await this.completesAny(stops))) this.ended = sequence.done = true;
    }
  }

  /** All that was generated. */
  async text(): Promise<string> {
    // Tokens are decoded after their prompt, because a token's text can depend on what is before it.
    return this.clean(await this.decode(this.ids)).slice(this.clean(await this.start()).length);
  }

  /** What has not been taken yet, as far as no later token can change it. */
  async takeSettled(): Promise<string> {
    const cleans = this.settings.clean_up_tokenization_spaces;
    const whole = await this.decode(this.ids);
    const complete = this.ended ? whole : whole.replace(INCOMPLETE, '');
    const settled = this.clean(cleans && !this.ended ? complete.replace(UNSETTLED, '') : complete);
    const fresh = settled.slice(this.clean(await this.start()).length + this.sentLength);
    this.sentLength += fresh.length;
    return fresh;
  }

  /** A stop string must end in the newest token. It may begin in the prompt, and span special tokens. */
  private async completesAny(stops: string[]): Promise<boolean> {
    const spell = (ids: readonly number[]): Promise<string> =>
      this.tokenizer.decode(ids, { cleanUp: false, skipSpecial: false });
    const searched = this.searched ?? (await spell(this.sequence.start)).length;
    const text = await spell(this.ids);
    this.searched = Math.max(searched, text.replace(INCOMPLETE, '').length);
    return stops.some((stop) => text.includes(stop, searched - stop.length + 1));
  }

  private start(): Promise<string> {
    return (this.startText ??= this.decode(this.lead));
  }

  private decode(ids: readonly number[]): Promise<string> {
    return this.tokenizer.decode(ids, { cleanUp: false });
  }

  private clean(text: string): string {
    return this.settings.clean_up_tokenization_spaces ? cleanedUp(text) : text;
  }
}
