import { excerptOf } from '../../measure/endpoint.js';
import type { PreparedModel } from '../../models/prepare.js';

const MAX_SHOWN = 20;

/** The Python worker logs much, and tells a client nothing of why it failed. This shows each exception once. */
export class PythonLog {
  private readonly seen = new Set<string>();
  private isInTraceback = false;

  constructor(private readonly model: PreparedModel) {}

  /** Why the model did not load. */
  get cause(): string | undefined {
    // The worker tries a handler as a file and then as a built-in, so one of two failures is no news.
    const isLookUp = (line: string): boolean =>
      line.includes("No module named 'ts.torch_handler.") ||
      line.includes(`No module named '${this.model.handler}'`);
    const lines = [...this.seen];
    return lines.find((line) => !isLookUp(line)) ?? lines[0];
  }

  read(line: string): void {
    if (line.startsWith('Traceback (most recent call last)')) this.isInTraceback = true;
    else if (this.isInTraceback && /^\S/.test(line)) {
      this.isInTraceback = false;
      const text = excerptOf(line);
      if (this.seen.has(text) || this.seen.size === MAX_SHOWN) return;
      this.seen.add(text);
      console.error(`[${this.model.name}] ${text}`);
    }
  }
}
