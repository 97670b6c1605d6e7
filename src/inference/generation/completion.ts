import { cleanedUp, type Tokenizer } from '../text/tokenizer.js';
import type { Sequence } from './sequence.js';
import type { Settings } from './setting-rules.js';
import { TextStream } from './text-stream.js';

/** A sequence's tokens as text: all at once, or piece by piece as they come. */
export class Completion {
  private stream: TextStream | undefined;
  /** How many of the generated tokens the stream has been given. */
  private streamed = 0;
  private startText: Promise<string> | undefined;

  /** @param lead The first of the sequence's tokens, whose text is no part of the completion. */
  constructor(
    readonly sequence: Sequence,
    private readonly tokenizer: Tokenizer,
    private readonly settings: Settings,
    private readonly lead: readonly number[],
  ) {}

  get ids(): number[] {
    return [...this.sequence.start, ...this.sequence.generated];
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

  /** What has not been taken yet, as far as no later token can change it. Once the sequence is done, all the rest. */
  takeSettled(): string {
    const { start, generated, done } = this.sequence;
    if (!this.stream) {
      const cleans = this.settings.clean_up_tokenization_spaces;
      this.stream = new TextStream(this.tokenizer, this.lead, cleans);
      this.stream.add(start.slice(this.lead.length));
    }
    this.stream.add(generated.slice(this.streamed));
    this.streamed = generated.length;
    return this.stream.take(done);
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
