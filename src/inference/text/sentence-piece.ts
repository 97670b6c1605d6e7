// Splits a text as SentencePiece's unigram model does. The native library comes only close: it
// normalizes by graphemes, adds its scores more exactly, and knows no piece that lacks an id.

/** What `export` writes of a SentencePiece model. */
export interface PieceModel {
  /** In base64: the byte length of a double-array trie, the trie, and the replacements, each ended by a zero. */
  charsmap: string;
  pieces: string[];
  scores: number[];
}

const SPACE = '▁';
/** An unknown character scores this much below the rarest piece. */
const UNKNOWN_PENALTY = 10;

export class SentencePiece {
  private readonly trie: Uint32Array;
  private readonly replacements: Buffer;
  /** NaN for a text that only begins a piece. */
  private readonly scores = new Map<string, number>();
  private readonly unknownScore: number;

  constructor({ charsmap, pieces, scores }: PieceModel) {
    const bytes = Buffer.from(charsmap, 'base64');
    const size = bytes.length > 0 ? bytes.readUInt32LE(0) : 0;
    this.trie = Uint32Array.from({ length: size / 4 }, (_, at) => bytes.readUInt32LE(4 + 4 * at));
    this.replacements = bytes.subarray(4 + size);
    for (const piece of pieces)
      for (let end = 1; end < piece.length; end++) this.scores.set(piece.slice(0, end), NaN);
    pieces.forEach((piece, at) => this.scores.set(piece, scores[at] as number));
    this.unknownScore = Math.fround(scores.reduce((a, b) => Math.min(a, b)) - UNKNOWN_PENALTY);
  }

  /** A run of unknown characters is one piece. */
  split(raw: string): string[] {
    const text = this.normalize(raw);
    // For each position, the best way to reach it: its score, and its last piece.
    const best = new Float32Array(text.length + 1).fill(-Infinity).fill(0, 0, 1);
    const starts = new Int32Array(text.length + 1);
    const isUnknown = new Uint8Array(text.length + 1);
    const offer = (start: number, end: number, score: number, unknown: 0 | 1): void => {
      const total = Math.fround((best[start] as number) + score);
      if (!(total > (best[end] as number))) return;
      best[end] = total;
      starts[end] = unknown && isUnknown[start] ? (starts[start] as number) : start;
      isUnknown[end] = unknown;
    };
    for (let start = 0, next; start < text.length; start = next) {
      next = start + ((text.codePointAt(start) as number) > 0xffff ? 2 : 1);
      let isKnown = false;
      for (let end = next; end <= text.length; end++) {
        const score = this.scores.get(text.slice(start, end));
        if (score === undefined) break;
        if (Number.isNaN(score)) continue;
        offer(start, end, score, 0);
        isKnown ||= end === next;
      }
      if (!isKnown) offer(start, next, this.unknownScore, 1);
    }

    const pieces: string[] = [];
    for (let end = text.length; end > 0; end = starts[end] as number)
      pieces.push(text.slice(starts[end], end));
    return pieces.reverse();
  }

  private normalize(text: string): string {
    const bytes = Buffer.from(text);
    let [mapped, copied] = ['', 0];
    for (let at = 0; at < bytes.length;) {
      const rule = this.longestRule(bytes, at);
      if (!rule) {
        at++;
        continue;
      }
      const { replacements } = this;
      mapped += bytes.toString('utf8', copied, at);
      mapped += replacements.toString('utf8', rule.offset, replacements.indexOf(0, rule.offset));
      at = copied = rule.end;
    }
    const spaced = ` ${mapped}${bytes.toString('utf8', copied)}`.replace(/ +/g, SPACE);
    let end = spaced.length;
    while (spaced[end - 1] === SPACE) end--;
    return spaced.slice(0, end);
  }

  /** The trie is in the format of darts-clone, whose units pack a label, a leaf flag and an offset. */
  private longestRule(bytes: Buffer, start: number): { end: number; offset: number } | undefined {
    const { trie } = this;
    let rule;
    let node = childrenOf(trie[0] ?? 0);
    for (let at = start; at < bytes.length; at++) {
      node ^= bytes[at] as number;
      const unit = trie[node];
      if (unit === undefined || (unit & 0x800000ff) !== bytes[at]) break;
      node ^= childrenOf(unit);
      if (unit & 0x100) rule = { end: at + 1, offset: (trie[node] as number) & 0x7fffffff };
    }
    return rule;
  }
}

const childrenOf = (unit: number): number => (unit >>> 10) << (unit & 0x200 ? 8 : 0);
