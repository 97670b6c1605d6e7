import { PredictionException } from './errors.js';

/** What is kept back for writing the replies: this share of the timeout, within these milliseconds. */
const [MARGIN, LEAST_MARGIN_MS, MOST_MARGIN_MS] = [0.2, 400, 5000];

/** Work is given up once it has run this long, and at its best speed needs this many times what is left. */
const [TRIAL_MS, HOPELESS] = [1000, 1.5];

/** A piece of work that nothing can interrupt, such as a run of a model. */
export interface Slice {
  /** In any unit that its time grows with. */
  size: number;
  run(): Promise<void>;
}

/** The frontend's wait for the next frame. If that runs out, it kills the worker. */
export class FrameClock {
  readonly marginMs: number;
  /** When work must stop, on the clock of `performance.now()`. */
  private stopAt = Infinity;

  /** @param seconds Infinity where the frontend waits for ever. */
  constructor(readonly seconds: number) {
    this.marginMs = Math.min(Math.max(seconds * 1000 * MARGIN, LEAST_MARGIN_MS), MOST_MARGIN_MS);
  }

  get msLeft(): number {
    return this.stopAt - performance.now();
  }

  restart(): void {
    this.stopAt = performance.now() + this.seconds * 1000 - this.marginMs;
  }
}

/** That clock, for one call of the handler. Once it has passed it stays so, whatever later batches do to the clock. */
export class Deadline {
  private controller: AbortController | undefined;
  private passed = false;
  private lastSlice = { size: 1, ms: 0 };

  constructor(private readonly clock = new FrameClock(Infinity)) {}

  get msLeft(): number {
    const left = this.passed ? 0 : this.clock.msLeft;
    if (left <= 0) this.pass();
    return left;
  }

  get signal(): AbortSignal {
    this.controller ??= new AbortController();
    // No timer fires while a handler computes.
    if (this.msLeft <= 0) this.pass();
    return this.controller.signal;
  }

  pass(): void {
    this.passed = true;
    if (this.controller?.signal.aborted === false) this.controller.abort(this.failure());
  }

  /** @throws PredictionException with 503, unless more than this is left */
  check(neededMs = 0): void {
    if (this.msLeft <= neededMs) throw this.failure();
  }

  /**
   * Runs them in order, but starts none that would end too late.
   *
   * @param allOrNothing Whether the earlier ones are of no use without the last.
   * @throws PredictionException with 503
   */
  async inSlices(slices: readonly Slice[], allOrNothing: boolean): Promise<void> {
    let left = slices.reduce((sum, { size }) => sum + size, 0);
    let [spentMs, bestRate] = [0, Infinity];
    for (const slice of slices) {
      const { size } = slice;
      // A much smaller slice was mostly overhead, and says little.
      this.check(this.lastSlice.ms * Math.min(size / this.lastSlice.size, 2));
      if (allOrNothing && spentMs > TRIAL_MS) this.check((bestRate * left) / HOPELESS);
      const start = performance.now();
      await slice.run();
      const ms = performance.now() - start;
      this.lastSlice = { size: size || 1, ms };
      [left, spentMs, bestRate] = [left - size, spentMs + ms, Math.min(bestRate, ms / (size || 1))];
    }
  }

  failure(): PredictionException {
    return new PredictionException(
      `The request cannot be finished within the model's responseTimeout of ${this.clock.seconds} s`,
      503,
    );
  }
}
