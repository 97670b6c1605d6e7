const TERMINAL_MS = 200;
const LOG_MS = 5000;
const CLEAR_LINE = '\r\x1b[K';

const megabytes = (bytes: number): number => Math.round(bytes / 1e6);

/** On stderr: a line that names the file, and then one that a terminal redraws, or a line now and then in a log. */
export class DownloadProgress {
  private readonly isTerminal = process.stderr.isTTY;
  private shownAt = performance.now();

  constructor(
    label: string,
    private readonly size: number,
  ) {
    console.error(`Fetching ${label}${size >= 1e6 ? ` (${megabytes(size)} MB)` : ''}`);
  }

  show(bytes: number): void {
    if (performance.now() - this.shownAt < (this.isTerminal ? TERMINAL_MS : LOG_MS)) return;
    this.shownAt = performance.now();
    const percent = Math.floor((100 * bytes) / this.size);
    const line = `  ${percent}%, ${megabytes(bytes)} of ${megabytes(this.size)} MB`;
    process.stderr.write(this.isTerminal ? CLEAR_LINE + line : `${line}\n`);
  }

  clear(): void {
    if (this.isTerminal) process.stderr.write(CLEAR_LINE);
  }
}
