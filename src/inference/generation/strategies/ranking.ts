// The highest scores, in the order of `torch.topk` on a Linux CPU. Beams do tie, as when several
// tokens are forced, and then the order follows from how PyTorch selects: with a heap where it keeps
// few of many, and by partitioning otherwise.

export interface Scored {
  score: number;
}

/** PyTorch uses a heap if it keeps at most one in this many. */
export const HEAP_RATIO = 64;
/** Ranges up to these lengths are sorted stably: in selecting, and in sorting what was selected. */
const [SHORT_TO_SELECT, SHORT_TO_SORT] = [3, 16];

/** NaN is above every number. */
function isAbove(a: number, b: number): boolean {
  return a > b || (Number.isNaN(a) && !Number.isNaN(b));
}

/** Keeps the best `size` of the items that it is offered. */
export class Shortlist<Item extends Scored> {
  /** Once it is full, a heap with the worst at its root. */
  private readonly items: Item[] = [];

  constructor(private readonly size: number) {}

  /** The score that an item must beat. Undefined while there is room. */
  get bar(): number | undefined {
    return this.items.length < this.size ? undefined : this.at(0).score;
  }

  offer(item: Item): void {
    const { items, size } = this;
    if (items.length === size) {
      if (isAbove(item.score, this.at(0).score)) this.place(item, 0, size);
    } else if (items.push(item) === size) {
      for (let node = (size >> 1) - 1; node >= 0; node--) this.place(this.at(node), node, size);
    }
  }

  /** The best first. The list must be full, and is spent afterwards. */
  ranked(): Item[] {
    for (let last = this.size - 1; last > 0; last--) {
      const displaced = this.at(last);
      this.items[last] = this.at(0);
      this.place(displaced, 0, last);
    }
    return this.items;
  }

  /** Moves the gap at `root` down to a leaf, and lets `item` rise from there. */
  private place(item: Item, root: number, length: number): void {
    let gap = root;
    for (let child = 2 * gap + 1; child < length; child = 2 * gap + 1) {
      if (child + 1 < length && !isAbove(this.at(child + 1).score, this.at(child).score)) child++;
      this.items[gap] = this.at(child);
      gap = child;
    }
    while (gap > root && isAbove(this.at((gap - 1) >> 1).score, item.score)) {
      this.items[gap] = this.at((gap - 1) >> 1);
      gap = (gap - 1) >> 1;
    }
    this.items[gap] = item;
  }

  private at(index: number): Item {
    return this.items[index] as Item;
  }
}

/** The best `count`, for a list that is too short for a heap. Reorders `items`. */
export function bestOf<Item extends Scored>(items: Item[], count: number): Item[] {
  const last = Math.min(count, items.length) - 1;
  let [from, to] = [0, items.length];
  while (to - from > SHORT_TO_SELECT) {
    const cut = partition(items, from, to);
    if (cut <= last) from = cut;
    else to = cut;
  }
  sortStably(items, from, to);
  sort(items, 0, last);
  return items.slice(0, last + 1);
}

function sort(items: Scored[], from: number, to: number): void {
  if (to - from <= SHORT_TO_SORT) return sortStably(items, from, to);
  const cut = partition(items, from, to);
  sort(items, from, cut);
  sort(items, cut, to);
}

function sortStably(items: Scored[], from: number, to: number): void {
  items
    .slice(from, Math.max(from, to))
    .sort((a, b) => Number(isAbove(b.score, a.score)) - Number(isAbove(a.score, b.score)))
    .forEach((item, index) => (items[from + index] = item));
}

/** Splits a range around the median of three of its items. Gives where the worse part starts. */
function partition(items: Scored[], from: number, to: number): number {
  const above = (a: number, b: number): boolean =>
    isAbove((items[a] as Scored).score, (items[b] as Scored).score);
  const swap = (a: number, b: number): void => {
    [items[a], items[b]] = [items[b] as Scored, items[a] as Scored];
  };
  const [early, middle, late] = [from + 1, (from + to) >> 1, to - 1];
  const [better, worse] = above(early, middle) ? [early, middle] : [middle, early];
  swap(from, above(worse, late) ? worse : above(better, late) ? late : better);

  for (let [left, right] = [early, late]; ; left++, right--) {
    while (above(left, from)) left++;
    while (above(from, right)) right--;
    if (left >= right) return left;
    swap(left, right);
  }
}
