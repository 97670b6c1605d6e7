import type { Failure } from './endpoint.js';

const TERMINAL_MS = 200;
const LOG_MS = 5000;
const CLEAR_LINE = '\r\x1b[K';

/** On stderr: one line that a terminal redraws, or a line now and then in a log. */
export class Progress {
  private readonly start = performance.now();
  private readonly isTerminal = process.stderr.isTTY;
  private readonly timer = setInterval(() => this.draw(), this.isTerminal ? TERMINAL_MS : LOG_MS);
  private readonly kinds = new Set<string>();
  private done = 0;
  private failed = 0;

  constructor(
    private readonly label: string,
    private readonly total: number,
  ) {}

  /** The first failure of each kind is shown at once, since the report may be a long way off. */
  count(failure: Failure | undefined): void {
    this.done++;
    if (!failure) return;
    this.failed++;
    if (this.kinds.has(failure.kind)) return;
    this.kinds.add(failure.kind);
    console.error(
      `${this.isTerminal ? CLEAR_LINE : ''}warning: ${failure.kind}: ${failure.message}`,
    );
  }

  finish(): void {
    clearInterval(this.timer);
    this.draw();
    if (this.isTerminal) process.stderr.write('\n');
  }

  private draw(): void {
    const seconds = ((performance.now() - this.start) / 1000).toFixed(1);
    const line = `${this.label}: ${this.done} of ${this.total} in ${seconds} s${this.failed ? `, ${this.failed} failed` : ''}`;
    process.stderr.write(this.isTerminal ? CLEAR_LINE + line : `${line}\n`);
  }
}
