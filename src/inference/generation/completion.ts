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
    return [...this.sequence.start, ...this.sequence.generated];
  }

  /** Takes in the tokens that have come. */
  async catchUp(): Promise<void> {
    const { sequence } = this;
    if (sequence.failure) throw sequence.failure.thrown;
    this.count = sequence.generated.length;
    this.ended = sequence.done;
  }

  /** All that was generated. */
  text(): Promise<string> {
    return this.textOf(this.sequence.generated);
  }

  /** What these tokens add to the sequence's start. */
  async textOf(generated: readonly number[]): Promise<string> {
    // Tokens are decoded after their prompt, because a token's text can depend on what is before it.
    const whole = await this.decode([...this.sequence.start, ...generated]);
    return this.clean(whole).slice(this.clean(await this.start()).length);
  }

  /** What has not been taken yet, as far as no later token can change it. */
  async takeSettled(): Promise<string> {
    const cleans = this.settings.clean_up_tokenization_spaces;
    const whole = await this.decode(this.ids);
    const complete = this.sequence.done ? whole : whole.replace(INCOMPLETE, '');
    const settled = this.clean(
      cleans && !this.sequence.done ? complete.replace(UNSETTLED, '') : complete,
    );
    const fresh = settled.slice(this.clean(await this.start()).length + this.sentLength);
    this.sentLength += fresh.length;
    return fresh;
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
