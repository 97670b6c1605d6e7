// XGrammar takes some bytes for a character that are none, such as an overlong form. Each would reach
// the client as several U+FFFD, and break a length or a pattern.

import { isUtf8 } from 'node:buffer';

/** One of these completes any start of a character. */
const ENDINGS = ['', '80', '8080', 'a080', '808080', '908080'].map((hex) =>
  Buffer.from(hex, 'hex'),
);
const NOTHING = Buffer.alloc(0);

export class WholeCharacters {
  /** The tokens that start or end within a character. */
  private readonly partial: [id: number, bytes: Buffer][];
  private readonly neverFirst: number[];

  constructor(private readonly tokens: Buffer[]) {
    this.partial = [...tokens.entries()].filter(([, bytes]) => !isUtf8(bytes));
    this.neverFirst = this.bannedAfter(NOTHING);
  }

  /** The function takes each token of one text in turn, and gives the partial ones that cannot follow. */
  follow(): (token: number | undefined) => number[] {
    let open = NOTHING;
    return (token) => {
      open = Buffer.concat([open, this.tokens[token ?? -1] ?? NOTHING]);
      if (!isUtf8(open)) return this.bannedAfter(open);
      open = NOTHING;
      return this.neverFirst;
    };
  }

  private bannedAfter(open: Buffer): number[] {
    return this.partial
      .filter(([, bytes]) => !ENDINGS.some((end) => isUtf8(Buffer.concat([open, bytes, end]))))
      .map(([id]) => id);
  }
}
