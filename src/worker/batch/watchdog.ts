import type { ModelConfig } from '../../formats/model-dir/model-config.js';
import type { Settings } from '../../formats/model-dir/settings.js';
import { FrameClock, type Deadline } from '../../sdk/handler/deadline.js';
import type { Mode } from '../replies/reply-rules.js';

/** In seconds. Where a model has a config, this outranks the server's own default. */
const USUAL_TIMEOUT = 120;
/** How long a wait may last, once a callback that it may depend on has thrown. */
const GRACE_MS = 2000;
const LONGEST_TIMER_MS = 2 ** 31 - 1;

interface Wait {
  deadline: Deadline;
  since: number;
  fail: (thrown: unknown) => void;
}

/** Ends the worker's waits for a handler, where they would outlast the frontend's patience or never end. */
export class Watchdog {
  readonly clock: FrameClock;
  /** If not, a handler is told of the deadline, but may go on. */
  private readonly enforces: boolean;
  private readonly waits = new Set<Wait>();
  private unsettled = 0;
  /** One timer serves many batches, since a new one for each would slow small requests. */
  private timer: NodeJS.Timeout | undefined;

  /**
   * @param config Undefined for a model that has none. Its timeout is the server's, and only a guess here.
   * @param mayOverlap Whether a call may be left running beside later ones. A handler of TorchServe's
   *   shapes often keeps its batch in `this`, and would then mix up two batches' data.
   */
  constructor(
    mode: Mode,
    config: ModelConfig | undefined,
    { deadline }: Settings,
    mayOverlap: boolean,
  ) {
    const seconds = deadline ?? (config?.responseTimeout || USUAL_TIMEOUT);
    // In async mode the frontend has no timeout.
    this.clock = new FrameClock(seconds === false || mode === 'async' ? Infinity : seconds);
    this.enforces = mayOverlap && (config !== undefined || deadline !== undefined);
  }

  get isOver(): boolean {
    return this.enforces && this.clock.msLeft <= 0;
  }

  /** Whether a handler's code still runs, though the wait for it was ended. */
  get hasStrays(): boolean {
    return this.unsettled > this.waits.size;
  }

  /** What `start` gives, unless the wait for it is ended. Results that are there at once need no watching. */
  wait<Result>(
    deadline: Deadline,
    start: () => Result | Promise<Result>,
  ): Result | Promise<Result> {
    if (this.enforces) deadline.check();
    const started = start();
    if (Array.isArray(started)) return started;
    return new Promise((resolve, reject) => {
      const fail = (thrown: unknown): void => {
        this.waits.delete(wait);
        // eslint-disable-next-line @typescript-eslint/prefer-promise-reject-errors -- a handler can throw anything
        reject(thrown);
      };
      const wait = { deadline, since: performance.now(), fail };
      this.waits.add(wait);
      if (!this.timer) this.lookIn(this.clock.msLeft);
      this.unsettled++;
      Promise.resolve(started).then(
        (result) => (this.unsettled--, this.waits.delete(wait), resolve(result)),
        (thrown: unknown) => (this.unsettled--, fail(thrown)),
      );
    });
  }

  /** An exception escaped from a callback of this deadline's call, which may be waiting for that callback. */
  suspect(deadline: Deadline, thrown: unknown): void {
    setTimeout(() => {
      for (const wait of this.waits) {
        if (wait.deadline !== deadline) continue;
        setTimeout(
          wait.fail,
          Math.max(0, wait.since + GRACE_MS - performance.now()),
          thrown,
        ).unref();
      }
    }, GRACE_MS).unref();
  }

  /** A handler has half of the margin in which to answer by itself. */
  private readonly look = (): void => {
    this.timer = undefined;
    const { msLeft, marginMs } = this.clock;
    if (this.waits.size === 0) return;
    if (msLeft > 0) return this.lookIn(msLeft);
    for (const { deadline } of this.waits) deadline.pass();
    if (!this.enforces) return;
    if (msLeft > -marginMs / 2) return this.lookIn(msLeft + marginMs / 2);
    for (const { deadline, fail } of this.waits) fail(deadline.failure());
  };

  private lookIn(ms: number): void {
    this.timer = setTimeout(this.look, Math.min(Math.max(ms, 1), LONGEST_TIMER_MS)).unref();
  }
}
