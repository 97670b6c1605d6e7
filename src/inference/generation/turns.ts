import type { Context } from '../../sdk/handler/context.js';
import type { Cost } from '../../sdk/handler/cost.js';
import type { End } from '../../sdk/handler/observer.js';
import type { Scheduled } from './job.js';
import type { Scheduler } from './scheduler.js';
import { startTally } from './tally.js';

/** The longest turn, while a new request could be waiting to join, and while none can. */
const [OPEN_TURN_MS, FULL_TURN_MS] = [50, 250];

/** A request, while it is being generated for. */
export interface Ticket {
  sequences: readonly Scheduled[];
  streams: boolean;
}

const isOver = ({ sequences }: Ticket): boolean =>
  sequences.every(({ done }) => done) || sequences.some(({ failure }) => failure);

/**
 * Runs the scheduler for as long as requests ask for turns, so work stops when the frontend stops asking.
 * Under continuous batching each turn costs a message, so a turn has several steps where no one is kept waiting.
 */
export class Turns {
  private readonly tickets = new Set<Ticket>();
  private turn: Promise<void> | undefined;
  private changedAt = 0;
  private readonly isWatched: boolean;

  constructor(
    private readonly scheduler: Scheduler,
    private readonly context: Context,
  ) {
    this.isWatched = context.workObserver.watches('generation');
  }

  /** Takes turns for a request, and says after each whether it is over. Closing this drops the request. */
  async *through(ticket: Ticket, cost: Cost): AsyncGenerator<boolean> {
    const end = this.isWatched ? this.announce(ticket, cost) : undefined;
    this.open(ticket);
    try {
      for (let wasOver = false; !wasOver;) {
        if (!isOver(ticket)) {
          cost.checkTime();
          await this.take();
        }
        for (const { failure } of ticket.sequences) if (failure) throw failure.thrown;
        // Another request may drive the model on while this one's text is being decoded.
        yield (wasOver = isOver(ticket));
      }
    } finally {
      this.close(ticket);
      end?.(ticket.sequences.some(({ failure }) => failure));
    }
  }

  /** Waits for the turn that is under way. Other work would otherwise come between each two of its steps. */
  async giveWay(): Promise<void> {
    await Promise.allSettled([this.turn]);
  }

  private announce({ sequences }: Ticket, owner: Cost): End | undefined {
    const { workObserver, metrics } = this.context;
    const tally = startTally(sequences);
    return workObserver.begin('generation', { owner, metrics, cache: this.scheduler.cache, tally });
  }

  private open(ticket: Ticket): void {
    this.tickets.add(ticket);
    this.scheduler.add(ticket.sequences);
    this.changedAt = performance.now();
  }

  /** Whatever it has not finished is dropped. */
  private close(ticket: Ticket): void {
    for (const sequence of ticket.sequences) sequence.done = true;
    this.tickets.delete(ticket);
    this.changedAt = performance.now();
    if (!this.turn) this.scheduler.sweep();
  }

  /** Callers that ask meanwhile share the turn. */
  private take(): Promise<void> {
    if (this.turn) return this.turn;
    const { cache } = this.scheduler;
    const end = this.isWatched ? this.context.workObserver.begin('turn', { cache }) : undefined;
    return (this.turn = this.run().finally(() => {
      this.turn = undefined;
      this.scheduler.sweep();
      end?.(false);
    }));
  }

  private async run(): Promise<void> {
    // The other requests of a batch are about to open their tickets.
    await new Promise(setImmediate);
    const start = performance.now();
    // A client that has just been answered is likely to send again, so turns lengthen bit by bit.
    const length =
      this.tickets.size >= this.context.systemProperties.batchSize
        ? FULL_TURN_MS
        : Math.min(OPEN_TURN_MS, (start - this.changedAt) / 2);
    do await this.scheduler.step();
    while (performance.now() - start < length && !this.hasNews());
  }

  private hasNews(): boolean {
    const tickets = [...this.tickets];
    return tickets.length === 0 || tickets.some((ticket) => ticket.streams || isOver(ticket));
  }
}
