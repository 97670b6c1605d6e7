import { Seat, type Shelf } from './seat.js';
import { cutTo, lengthOf, pathTo, TokenStore, type Head } from './token-store.js';

/** A shorter prefix is read again sooner than it is found and copied. */
export const LEAST_PREFIX = 16;
/** Below the longest buffer that can grow in place. */
const MOST_PLANE_BYTES = 2 ** 31;

/** What a model keeps for a token. */
export interface CacheLayout {
  /** The bytes in each plane, for a token that the decoder has read. */
  own: readonly number[];
  /** The same, for a token that the encoder has read. Empty for a causal model. */
  source: readonly number[];
  /** How many times a token is in memory at once during a run. */
  copies: number;
}

/** The most that a sequence can come to hold. */
export interface Demand {
  own: number;
  source: number;
}

/**
 * The keys and values of all of a model's sequences, within a budget. A sequence gets a seat only if
 * the most that it can need is free, so none is ever stopped halfway. Finished texts stay in what is left.
 */
export class Cache {
  /** In bytes. */
  readonly budget: number;
  readonly sharesPrefixes: boolean;
  /** Those that have a seat. */
  readonly shelves = new Set<Shelf>();
  private readonly ownBytes: number;
  private readonly sourceBytes: number;
  /** Shelves are used again, since each takes address space until it is collected. */
  private readonly spare: Shelf[] = [];
  private readonly kept: TokenStore;
  /** The finished texts, the oldest first. */
  private readonly keptHeads = new Set<Head>();
  private reserved = 0;

  /** @param keptTokens How many tokens of finished texts may stay. At 0, sequences share nothing. */
  constructor(
    private readonly layout: CacheLayout,
    budget: number,
    private readonly keptTokens: number,
  ) {
    this.ownBytes = sum(layout.own);
    this.sourceBytes = sum(layout.source);
    const limits = [layout.own, layout.source]
      .filter((widths) => widths.length > 0)
      .map((widths) => Math.floor(MOST_PLANE_BYTES / Math.max(...widths)) * sum(widths));
    this.budget = Math.min(budget, ...limits);
    // An encoder reads both ways, so nothing in an encoder-decoder depends on a prefix alone.
    this.sharesPrefixes = keptTokens > 0 && layout.source.length === 0;
    this.kept = this.newStore(layout.own);
  }

  /** What the cached tokens take now. */
  get bytes(): number {
    let bytes = this.kept.size * this.ownBytes;
    for (const { own, source } of this.shelves)
      bytes += own.size * this.ownBytes + source.size * this.sourceBytes;
    return bytes;
  }

  /** The share of the budget that is reserved. A sequence that needs more than the rest has to wait. */
  get usage(): number {
    return this.reserved / this.budget;
  }

  bytesFor({ own, source }: Demand): number {
    return (own * this.ownBytes + source * this.sourceBytes) * this.layout.copies;
  }

  /** Undefined until others have left. */
  seat(demand: Demand, startLength: number): Seat | undefined {
    const bytes = this.bytesFor(demand);
    if (this.reserved + bytes > this.budget) return undefined;
    this.reserved += bytes;
    this.trimKept(this.roomToKeep());
    return new Seat(this.newShelf(), startLength, bytes);
  }

  /** Gives a new seat the longest start of its prompt that is cached, but for the last token, whose scores are needed. */
  reuse(seat: Seat, ids: readonly number[]): void {
    if (!this.sharesPrefixes) return;
    const matchIn = (store: TokenStore): Head => store.match(ids, ids.length - 1);
    const [inUse] = [...this.shelves]
      .map((shelf) => ({ shelf, head: matchIn(shelf.own) }))
      .sort((a, b) => lengthOf(b.head) - lengthOf(a.head));
    const kept = matchIn(this.kept);
    if (inUse && lengthOf(inUse.head) >= Math.max(LEAST_PREFIX, lengthOf(kept) / 2)) {
      this.reseat(seat, inUse.shelf, [inUse.shelf.own.hold(inUse.head)], undefined);
    }
    if (lengthOf(kept) >= Math.max(LEAST_PREFIX, seat.length + 1))
      seat.setRows(seat.shelf.own.adopt(this.kept, [kept]));
  }

  /** Moves seats to a shelf, or to a new one, unless the budget has no room for the copying. */
  move(seats: readonly Seat[], to?: Shelf): void {
    let target = to;
    for (const seat of seats) {
      const { shelf, rows, source } = seat;
      const own = Math.min(shelf.own.size, rows.length * seat.length);
      const copied = own * this.ownBytes + lengthOf(source) * this.sourceBytes;
      if (this.bytes + copied > this.budget) return;
      target ??= this.newShelf();
      const [movedSource] = target.source.adopt(shelf.source, [source]);
      this.reseat(seat, target, target.own.adopt(shelf.own, rows), movedSource);
    }
  }

  leave(seat: Seat): void {
    this.reserved -= seat.reserved;
    if (this.sharesPrefixes && Math.min(seat.length, seat.startLength) >= 2 * LEAST_PREFIX)
      this.keep(seat);
    this.vacate(seat);
  }

  private keep({ shelf, rows }: Seat): void {
    const inUse = this.bytes - this.kept.size * this.ownBytes;
    // Until the seat is vacated, its text is there twice.
    const room = Math.min(this.roomToKeep(), Math.floor((this.budget - inUse) / this.ownBytes));
    const head = cutTo(rows[0], room);
    if (lengthOf(head) < LEAST_PREFIX) return;

    const known = this.kept.hold(this.kept.match(pathTo(head).map(({ id }) => id)));
    this.trimKept(room - (lengthOf(head) - lengthOf(known)));
    const [kept] = this.kept.adopt(shelf.own, [head]);
    this.kept.release(known);
    if (this.keptHeads.delete(kept)) this.kept.release(kept);
    this.keptHeads.add(kept);
  }

  /** Up to half of the kept tokens make way for running ones, so that the two do not peak together. */
  private roomToKeep(): number {
    const wanted = Math.max(this.keptTokens / 2, this.keptTokens - this.reserved / this.ownBytes);
    return Math.floor(Math.min(wanted, (this.budget - this.reserved) / this.ownBytes));
  }

  private trimKept(tokens: number): void {
    for (const head of this.keptHeads) {
      if (this.kept.size <= tokens) break;
      this.keptHeads.delete(head);
      this.kept.release(head);
    }
    this.kept.closeGaps();
  }

  private reseat(seat: Seat, shelf: Shelf, rows: Head[], source: Head): void {
    this.vacate(seat);
    Object.assign(seat, { shelf, rows, source });
    shelf.seats.add(seat);
  }

  private vacate(seat: Seat): void {
    const { shelf } = seat;
    seat.setRows([]);
    shelf.source.release(seat.source);
    shelf.seats.delete(seat);
    shelf.own.closeGaps();
    shelf.source.closeGaps();
    if (shelf.seats.size > 0) return;
    this.shelves.delete(shelf);
    this.spare.push(shelf);
  }

  private newShelf(): Shelf {
    const shelf = this.spare.pop() ?? {
      own: this.newStore(this.layout.own),
      source: this.newStore(this.layout.source),
      seats: new Set(),
    };
    this.shelves.add(shelf);
    return shelf;
  }

  private newStore(widths: readonly number[]): TokenStore {
    const mostTokens = widths.length > 0 ? Math.floor(this.budget / sum(widths)) : 0;
    return new TokenStore(widths, mostTokens, this.sharesPrefixes);
  }
}

const sum = (values: readonly number[]): number => values.reduce((a, b) => a + b, 0);
