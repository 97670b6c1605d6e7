// A vocabulary in falling order of score, without sorting it. The tokens are dealt into buckets by
// score, and a bucket is sorted only if a question lands inside it.
//
// A token's depth is how far its score lies below the highest, divided by the temperature. Its
// weight is exp(-depth), and a mass is a sum of weights.

const BUCKETS = 4096;
/** The scores are read in blocks, so that one with nothing high enough is read only once. */
const BLOCK = 256;
/** Deeper than this, a chance is 0 in PyTorch's float32. */
const MAX_DEPTH = 104;

interface Bucket {
  /** The highest score first. Of equal ones, the lowest id. */
  ids: number[];
  /** The mass of all tokens up to and including each. */
  masses: number[];
}

/** Its memory is kept from one `rank` to the next. */
export class Ranking {
  private scores: Float32Array = new Float32Array();
  private highest = 0;
  private temperature = 1;
  private bucketsPerDepth = 1;

  private blockMaxima = new Float32Array();
  /** A bucket's tokens are a linked list: its newest, and for each token the one before it. */
  private readonly newest = new Int32Array(BUCKETS);
  private previous = new Int32Array();
  /** Totals over all earlier buckets. A moment is a sum of weight times depth. */
  private readonly counts = new Int32Array(BUCKETS + 1);
  private readonly masses = new Float64Array(BUCKETS + 1);
  private readonly moments = new Float64Array(BUCKETS + 1);
  private readonly sorted = new Map<number, Bucket>();

  get length(): number {
    return this.counts[BUCKETS] as number;
  }

  /**
   * Takes in the tokens that have a chance, or at least the best `wanted` of those and their equals.
   * False if there are none, or if a score is NaN or infinitely high.
   */
  rank(scores: Float32Array, temperature: number, wanted: number): boolean {
    const blocks = Math.ceil(scores.length / BLOCK);
    if (this.previous.length !== scores.length) {
      this.previous = new Int32Array(scores.length);
      this.blockMaxima = new Float32Array(blocks);
    }
    const { highest, lowest } = boundsOf(scores, this.blockMaxima);
    if (!Number.isFinite(highest)) return false;
    // If so many blocks reach a score, so many tokens do.
    const reached = wanted <= blocks ? this.blockMaxima.toSorted()[blocks - wanted] : undefined;
    const floor = Math.max(lowest, highest - MAX_DEPTH * temperature, reached ?? -Infinity);

    this.scores = scores;
    this.highest = highest;
    this.temperature = temperature;
    this.bucketsPerDepth = (BUCKETS - 1) / Math.max((highest - floor) / temperature, 1e-9);
    this.sorted.clear();
    this.deal(floor);
    this.addUp();
    return true;
  }

  idAt(rank: number): number {
    const index = firstAbove(this.counts, rank) - 1;
    return this.bucket(index).ids[rank - (this.counts[index] as number)] as number;
  }

  depthAt(rank: number): number {
    return this.depthOf(this.idAt(rank));
  }

  /** How many tokens are no deeper than this. */
  countWithin(depth: number): number {
    const index = Math.floor(depth * this.bucketsPerDepth);
    if (index < 0) return 0;
    if (index >= BUCKETS) return this.length;
    const { ids } = this.bucket(index);
    const within = firstWhere(ids.length, (at) => this.depthOf(ids[at] as number) > depth);
    return (this.counts[index] as number) + within;
  }

  /** The fewest of the best tokens that have this mass together; all, if they fall short. */
  countReaching(mass: number): number {
    const index = firstWhere(BUCKETS, (at) => (this.masses[at + 1] as number) >= mass);
    if (index === BUCKETS) return this.length;
    const { masses } = this.bucket(index);
    const last = firstWhere(masses.length - 1, (at) => (masses[at] as number) >= mass);
    return (this.counts[index] as number) + last + 1;
  }

  /** Of the best `count` tokens. */
  massOf(count: number): number {
    const index = firstAbove(this.counts, count) - 1;
    const inside = count - (this.counts[index] as number);
    return (inside === 0 ? this.masses[index] : this.bucket(index).masses[inside - 1]) as number;
  }

  /** Of the best `count` tokens. */
  momentOf(count: number): number {
    const index = firstAbove(this.counts, count) - 1;
    let moment = this.moments[index] as number;
    for (let rank = this.counts[index] as number; rank < count; rank++) {
      const depth = this.depthAt(rank);
      moment += depth * Math.exp(-depth);
    }
    return moment;
  }

  private depthOf(id: number): number {
    return (this.highest - (this.scores[id] as number)) / this.temperature;
  }

  /** Fills the buckets. Each one's sums are those of depths that are counted from its own top. */
  private deal(floor: number): void {
    const { scores, highest, temperature, bucketsPerDepth, blockMaxima, previous } = this;
    const newest = this.newest.fill(-1);
    const counts = this.counts.fill(0);
    const masses = this.masses.fill(0);
    const moments = this.moments.fill(0);
    const width = 1 / bucketsPerDepth;
    for (let block = 0; block < blockMaxima.length; block++) {
      if ((blockMaxima[block] as number) < floor) continue;
      const end = Math.min((block + 1) * BLOCK, scores.length);
      for (let id = block * BLOCK; id < end; id++) {
        const score = scores[id] as number;
        if (score < floor) continue;
        const depth = (highest - score) / temperature;
        const index = (depth * bucketsPerDepth) | 0;
        const x = depth - index * width;
        // A bucket is so thin that this series is exp(-x) to 14 digits, in a fraction of the time.
        const weight =
          1 - x * (1 - x * (1 / 2 - x * (1 / 6 - x * (1 / 24 - x * (1 / 120 - x * (1 / 720))))));
        previous[id] = newest[index] as number;
        newest[index] = id;
        counts[index + 1] = (counts[index + 1] as number) + 1;
        masses[index + 1] = (masses[index + 1] as number) + weight;
        moments[index + 1] = (moments[index + 1] as number) + weight * x;
      }
    }
  }

  /** Turns each bucket's own sums into running totals. */
  private addUp(): void {
    const { counts, masses, moments } = this;
    let count = 0;
    let mass = 0;
    let moment = 0;
    for (let next = 1; next <= BUCKETS; next++) {
      if (counts[next] !== 0) {
        const top = (next - 1) / this.bucketsPerDepth;
        const weight = Math.exp(-top);
        count += counts[next] as number;
        mass += weight * (masses[next] as number);
        moment += weight * ((moments[next] as number) + top * (masses[next] as number));
      }
      counts[next] = count;
      masses[next] = mass;
      moments[next] = moment;
    }
  }

  private bucket(index: number): Bucket {
    const known = this.sorted.get(index);
    if (known) return known;
    const { scores, previous } = this;
    const ids: number[] = [];
    for (let id = this.newest[index] as number; id >= 0; id = previous[id] as number) ids.push(id);
    ids.sort((a, b) => (scores[b] as number) - (scores[a] as number) || a - b);
    let mass = this.masses[index] as number;
    const bucket = { ids, masses: ids.map((id) => (mass += Math.exp(-this.depthOf(id)))) };
    this.sorted.set(index, bucket);
    return bucket;
  }
}

/** The highest score, or NaN if there is one, and the lowest finite score. Fills `blockMaxima`. */
function boundsOf(
  scores: Float32Array,
  blockMaxima: Float32Array,
): { highest: number; lowest: number } {
  let highest = -Infinity;
  let lowest = Infinity;
  for (let block = 0; block < blockMaxima.length; block++) {
    const end = Math.min((block + 1) * BLOCK, scores.length);
    let maximum = -Infinity;
    for (let id = block * BLOCK; id < end; id++) {
      const score = scores[id] as number;
      if (!(score <= maximum)) maximum = Math.max(maximum, score);
      if (score < lowest && score > -Infinity) lowest = score;
    }
    blockMaxima[block] = maximum;
    highest = Math.max(highest, maximum);
  }
  return { highest, lowest };
}

function firstAbove(rising: Int32Array, value: number): number {
  return firstWhere(rising.length, (at) => (rising[at] as number) > value);
}

/** The first place below `length` that passes a test which all later ones pass too; else `length`. */
function firstWhere(length: number, passes: (at: number) => boolean): number {
  let low = 0;
  for (let high = length; low < high;) {
    const middle = (low + high) >>> 1;
    if (passes(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}
