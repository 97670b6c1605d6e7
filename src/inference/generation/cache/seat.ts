import { cutTo, lengthOf, type Head, type TokenStore } from './token-store.js';

/** The caches of some sequences, side by side, so that one run can read them all where they lie. */
export interface Shelf {
  /** What the decoder has read. */
  readonly own: TokenStore;
  /** What it attends to of the encoder's work. */
  readonly source: TokenStore;
  readonly seats: Set<Seat>;
}

/** One sequence's place in the cache. */
export class Seat {
  /** What each of its rows has read so far. They are equally long. */
  rows: Head[] = [undefined];
  source: Head;

  /**
   * @param startLength How many tokens the decoder begins with.
   * @param reserved The bytes of the budget that are set aside for it.
   */
  constructor(
    public shelf: Shelf,
    readonly startLength: number,
    readonly reserved: number,
  ) {
    shelf.seats.add(this);
  }

  get length(): number {
    return lengthOf(this.rows[0]);
  }

  /** Each new row goes on from one of the old. What no row goes on from is dropped. */
  branch(parents: readonly number[]): void {
    this.setRows(parents.map((row) => this.shelf.own.hold(this.rows[row])));
  }

  /** Forgets all but the first `length` tokens. */
  rewind(length: number): void {
    this.setRows(this.rows.map((head) => this.shelf.own.hold(cutTo(head, length))));
  }

  /** Takes over the caller's hold on these heads. */
  setRows(heads: Head[]): void {
    for (const head of this.rows) this.shelf.own.release(head);
    this.rows = heads;
  }
}
