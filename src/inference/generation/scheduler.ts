import type { Cache, Demand } from './cache/cache.js';
import { Job, type JobFeed, type Scheduled } from './job.js';
import { PromptLookup } from './prompt-lookup.js';
import type { Runner, Stage } from './runners/runner.js';

/** More wait for their turn, whatever the budget: a step must not take too long. */
const [MAX_SEQUENCES, MAX_ROWS] = [64, 256];
/** A long list takes its turns, and leaves room for other requests. */
const SEQUENCES_PER_REQUEST = 8;
/** How many tokens the encoder reads in a step, or one prompt if that is longer. */
const ENCODED_PER_STEP = 512;
/** A run of up to this many tokens takes hardly longer than a run of one, which waits for the weights. */
const CHEAP_TOKENS = 12;

/** A request's sequences. */
interface Party {
  sequences: readonly Scheduled[];
  /** How many have been given a seat. */
  admitted: number;
  running: number;
}

/** Advances all of a model's sequences together, whichever requests they belong to. */
export class Scheduler {
  /** Those with sequences that wait for a seat, in the order of their turns. */
  private readonly queue = new Set<Party>();
  /** The oldest first. */
  private readonly jobs = new Map<Job, Party>();
  private steps = 0;

  constructor(
    private readonly runner: Runner,
    readonly cache: Cache,
    private readonly speculates: boolean,
  ) {}

  get isIdle(): boolean {
    return this.jobs.size === 0 && this.queue.size === 0;
  }

  /** The most that it will hold in the cache. Its last token is never read. */
  demandOf({ prompt, start, limit, strategy }: Scheduled): Demand {
    const source = this.runner.encoder ? prompt.ids.length : 0;
    return { own: start.length + (limit - 1) * strategy.width, source };
  }

  /** Each must fit the budget by itself. It joins when it has room, and leaves once it is done. */
  add(sequences: readonly Scheduled[]): void {
    if (sequences.length > 0) this.queue.add({ sequences, admitted: 0, running: 0 });
  }

  /** Frees the seats of those that are done. Not during a step. */
  sweep(): void {
    for (const [job, party] of this.jobs) {
      if (!job.sequence.done) continue;
      this.jobs.delete(job);
      party.running--;
      this.cache.leave(job.seat);
    }
    for (const party of this.queue) {
      while (party.sequences[party.admitted]?.done) party.admitted++;
      if (party.admitted === party.sequences.length) this.queue.delete(party);
    }
  }

  /** Reads a chunk of the prompts, and gives each other sequence a token or more, or its failure. */
  async step(): Promise<void> {
    const { encoder, decoder } = this.runner;
    this.sweep();
    const joined = this.admit();
    if (encoder) {
      const sources = joined.map((job) => ({ job, seat: job.seat, prompt: job.sequence.prompt }));
      for (const run of encoder.plan(sources, this.cache)) await attempt(encoder, run);
    }

    const jobs = [...this.jobs.keys()].filter(({ sequence }) => !sequence.done);
    const reads = this.reads(jobs.filter((job) => job.unread > 0 && job.begin(this.cache)));
    const stepping = jobs.filter(({ unread }) => unread === 0);
    const rows = stepping.reduce((sum, { seat }) => sum + seat.rows.length, 0);
    const guessed = Math.floor((CHEAP_TOKENS - rows) / stepping.length);
    const feeds = [...stepping.map((job) => job.step(guessed)), ...reads];
    for (const run of decoder.plan(feeds, this.cache)) {
      await attempt(decoder, run, (feed, scores, index) =>
        feed.job.advance(feed, scores[index] ?? []),
      );
    }
    this.steps++;
  }

  /** Requests take turns. No one passes a sequence that waits for memory, or it might wait for ever. */
  private admit(): Job[] {
    const { cache, jobs, queue } = this;
    const joined: Job[] = [];
    let rows = [...jobs.keys()].reduce((sum, { sequence }) => sum + sequence.strategy.width, 0);
    let encoded = 0;
    // A party that is added again comes up again.
    for (const party of queue) {
      if (party.running >= SEQUENCES_PER_REQUEST) continue;
      const sequence = party.sequences[party.admitted] as Scheduled;
      const demand = this.demandOf(sequence);
      rows += sequence.strategy.width;
      encoded += demand.source;
      if (jobs.size >= MAX_SEQUENCES || (jobs.size > 0 && rows > MAX_ROWS)) break;
      if (joined.length > 0 && encoded > ENCODED_PER_STEP) break;
      const seat = cache.seat(demand, sequence.start.length);
      if (!seat) break;

      const job = new Job(sequence, seat, this.lookupFor(sequence));
      if (cache.sharesPrefixes) job.follow([...jobs.keys()]);
      jobs.set(job, party);
      joined.push(job);
      party.running++;
      queue.delete(party);
      if (++party.admitted < party.sequences.length) queue.add(party);
    }
    return joined;
  }

  private lookupFor({ prompt, strategy }: Scheduled): PromptLookup | undefined {
    const { speculates, vocabulary = 0 } = this.runner;
    if (!this.speculates || !speculates || !strategy.isGreedy) return undefined;
    // An encoder may know tokens that its decoder does not.
    return new PromptLookup(prompt.ids.filter((id) => id < vocabulary));
  }

  /** Steps favour the shortest prompts and the oldest by turns, so that neither waits for all of the other. */
  private reads(readers: Job[]): JobFeed[] {
    const { chunk, encoder } = this.runner;
    if (encoder) return readers.map((job) => job.read(job.unread));
    if (this.steps % 2 === 0) readers.sort((a, b) => a.unread - b.unread);
    const feeds: JobFeed[] = [];
    let left = chunk ?? ENCODED_PER_STEP;
    for (const job of readers) {
      // The rest of a chunk is too little to be worth a run of its own.
      if (feeds.length > 0 && job.unread > left) continue;
      const count = Math.min(job.unread, chunk ?? Infinity);
      feeds.push(job.read(count));
      left -= count;
    }
    return feeds;
  }
}

/** If a run fails, its items are tried one by one, so that only those at fault fail. */
async function attempt<Item, Result, Own extends Item & { job: Job }>(
  stage: Stage<Item, Result>,
  items: readonly Own[],
  take?: (item: Own, result: Result, index: number) => void,
): Promise<void> {
  let result: Result;
  try {
    result = await stage.run(items);
  } catch (thrown) {
    if (items.length === 1) return items[0]?.job.fail(thrown);
    for (const item of items) await attempt(stage, [item], take);
    return;
  }
  items.forEach((item, index) => {
    try {
      take?.(item, result, index);
    } catch (thrown) {
      item.job.fail(thrown);
    }
  });
}
