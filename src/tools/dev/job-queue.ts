import type { Job } from './job.js';

/** A model's waiting requests. Its workers take turns to collect a batch, as in the frontend. */
export class JobQueue {
  private readonly jobs: Job[] = [];
  private onJob: (() => void) | undefined;
  private collecting: Promise<unknown> = Promise.resolve();

  constructor(readonly capacity: number) {}

  get length(): number {
    return this.jobs.length;
  }

  /** False when the queue is full. */
  offer(job: Job): boolean {
    if (this.jobs.length >= this.capacity) return false;
    this.jobs.push(job);
    this.onJob?.();
    return true;
  }

  /** What is waiting now, to join a batch that is under way. */
  takeReady(most: number): Job[] {
    const taken: Job[] = [];
    while (taken.length < most && this.jobs[0] && !this.jobs[0].alone)
      taken.push(...this.jobs.splice(0, 1));
    return taken;
  }

  /** Waits for one job, then up to `delayMs` for a full batch. Gives nothing once `signal` aborts. */
  takeBatch(size: number, delayMs: number, signal: AbortSignal): Promise<Job[]> {
    const batch = this.collecting.then(async () => {
      while (this.jobs.length === 0 && !signal.aborted) await this.nextJob(signal);
      if (this.jobs[0]?.alone && !signal.aborted) return this.jobs.splice(0, 1);
      const deadline = performance.now() + delayMs;
      while (this.jobs.length < size && performance.now() < deadline && !signal.aborted) {
        await this.nextJob(signal, deadline - performance.now());
      }
      return signal.aborted ? [] : this.takeReady(size);
    });
    this.collecting = batch;
    return batch;
  }

  failAll(code: number, message: string): void {
    for (const job of this.jobs.splice(0)) job.fail(code, message);
  }

  /** Gives its jobs to another queue, as far as that has room. */
  handOver(next: JobQueue): void {
    while (this.jobs[0] && next.offer(this.jobs[0])) this.jobs.shift();
  }

  private nextJob(signal: AbortSignal, timeoutMs?: number): Promise<void> {
    return new Promise((resolve) => {
      const wake = (): void => {
        clearTimeout(timer);
        signal.removeEventListener('abort', wake);
        this.onJob = undefined;
        resolve();
      };
      const timer = timeoutMs === undefined ? undefined : setTimeout(wake, timeoutMs);
      signal.addEventListener('abort', wake);
      this.onJob = wake;
    });
  }
}
