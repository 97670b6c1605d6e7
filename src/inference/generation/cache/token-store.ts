import { Planes, type Move } from './planes.js';

/** A token whose keys and values are cached. With its ancestors, it stands for a text up to there. */
export class Token {
  readonly position: number;
  /** Its children, and the rows that end in it. Without any, it is dropped. */
  holders = 0;
  /** By id. Only a store that shares prefixes lists them. */
  children: Map<number, Token> | undefined;

  /** @param slot Its row in the store's planes. */
  constructor(
    readonly id: number,
    readonly parent: Token | undefined,
    public slot: number,
  ) {
    this.position = parent ? parent.position + 1 : 0;
  }
}

/** Undefined for the empty text. */
export type Head = Token | undefined;

export function lengthOf(head: Head): number {
  return head ? head.position + 1 : 0;
}

/** From the first token to this one. */
export function pathTo(head: Head): Token[] {
  const path = new Array<Token>(lengthOf(head));
  for (let token = head; token; token = token.parent) path[token.position] = token;
  return path;
}

/** The head of the text's first `length` tokens. */
export function cutTo(head: Head, length: number): Head {
  let token = head;
  while (token && token.position >= length) token = token.parent;
  return token;
}

/**
 * The cached tokens of some texts, as a tree, so that what texts have in common is held once. A
 * token's row says nothing of its place in a text, so the last rows can fill the gaps that others leave.
 */
export class TokenStore {
  readonly planes: Planes;
  private readonly slots: Head[] = [];
  private gaps: number[] = [];
  private readonly roots: { children: Token['children'] } = { children: undefined };

  /** @param shares Whether texts that start alike use the same tokens, although they came apart. */
  constructor(
    widths: readonly number[],
    mostTokens: number,
    private readonly shares: boolean,
  ) {
    this.planes = new Planes(widths, mostTokens);
  }

  get size(): number {
    return this.slots.length - this.gaps.length;
  }

  hold(head: Head): Head {
    if (head) head.holders++;
    return head;
  }

  release(head: Head): void {
    for (let token = head; token && --token.holders === 0; token = token.parent) {
      (token.parent ?? this.roots).children?.delete(token.id);
      this.slots[token.slot] = undefined;
      this.gaps.push(token.slot);
    }
  }

  /** The longest start of these ids that it has. */
  match(ids: readonly number[], most = ids.length): Head {
    let head: Head;
    for (let at = 0; at < most; at++) {
      const next = (head ?? this.roots).children?.get(ids[at] as number);
      if (!next) break;
      head = next;
    }
    return head;
  }

  /**
   * Puts each list of ids after its head, and gives the new heads, which the caller then holds.
   *
   * @param values For each plane, a row for each of the ids, in their order.
   */
  append(
    texts: readonly { head: Head; ids: readonly number[] }[],
    values: readonly Uint8Array[],
  ): Head[] {
    const moves: Move[] = [];
    let from = 0;
    const heads = texts.map(({ head, ids }) =>
      this.hold(ids.reduce((parent: Head, id) => this.child(parent, id, from++, moves), head)),
    );
    this.fill(moves, values);
    return heads;
  }

  /** Copies what it lacks of another store's texts, and gives their heads here, which the caller then holds. */
  adopt(other: TokenStore, heads: readonly Head[]): Head[] {
    const moves: Move[] = [];
    const copies = new Map<Head, Token>();
    const adopted = heads.map((head) => {
      for (const token of pathTo(head))
        if (!copies.has(token))
          copies.set(token, this.child(copies.get(token.parent), token.id, token.slot, moves));
      return this.hold(copies.get(head));
    });
    this.fill(moves, other.planes.bytes());
    return adopted;
  }

  /** Afterwards its tokens are the first `size` rows. */
  closeGaps(): void {
    if (this.gaps.length === 0) return;
    const { size } = this;
    const gaps = this.gaps.filter((slot) => slot < size).sort((a, b) => a - b);
    const moves = this.slots
      .splice(size)
      .filter((token) => token !== undefined)
      .map((token, index): Move => {
        const from = token.slot;
        token.slot = gaps[index] as number;
        this.slots[token.slot] = token;
        return [from, token.slot];
      });
    this.gaps = [];
    this.planes.copy(moves);
    this.planes.fit(size);
  }

  private child(parent: Head, id: number, from: number, moves: Move[]): Token {
    const owner = parent ?? this.roots;
    const known = owner.children?.get(id);
    if (known) return known;
    const token = new Token(id, this.hold(parent), this.gaps.pop() ?? this.slots.length);
    this.slots[token.slot] = token;
    if (this.shares) (owner.children ??= new Map()).set(id, token);
    moves.push([from, token.slot]);
    return token;
  }

  private fill(moves: readonly Move[], values: readonly Uint8Array[]): void {
    this.planes.fit(this.slots.length);
    this.planes.copy(moves, [...values]);
  }
}
