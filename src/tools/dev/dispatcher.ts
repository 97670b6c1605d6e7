import type { Reply } from '../../../protocol/messages.js';
import { streamsOn } from '../worker-client/batch.js';
import type { WorkerProcess } from '../worker-client/worker-process.js';
import { WORKER_DIED } from '../worker-client/worker-socket.js';
import type { Job } from './job.js';
import type { JobQueue } from './job-queue.js';

export interface Batching {
  mode: 'default' | 'continuous' | 'async';
  batchSize: number;
  maxBatchDelay: number;
  /** In seconds. */
  responseTimeout: number;
}

/** Feeds one worker from a queue, in the frontend's three batching modes, until the worker dies. */
export class Dispatcher {
  private readonly active = new Map<string, Job>();
  private readonly death = new AbortController();

  constructor(
    private readonly worker: WorkerProcess,
    private readonly queue: JobQueue,
    private readonly batching: Batching,
  ) {
    void worker.died.then(() => this.death.abort());
  }

  get isIdle(): boolean {
    return this.active.size === 0;
  }

  /** Resolves when the worker is gone and its requests have been failed. */
  async run(): Promise<void> {
    // Any break in the conversation ends the worker, as it does behind the frontend.
    await Promise.race([
      this.sendBatches(),
      ...(this.batching.mode === 'async' ? [this.readForever()] : []),
    ]).catch(() => undefined);
    await this.worker.kill();
    for (const job of this.active.values()) job.fail(500, WORKER_DIED);
  }

  private async sendBatches(): Promise<void> {
    const { mode, batchSize, maxBatchDelay } = this.batching;
    while (!this.death.signal.aborted) {
      const continuing = mode === 'continuous' ? [...this.active.values()] : [];
      const fresh =
        continuing.length > 0
          ? this.queue.takeReady(batchSize - continuing.length)
          : await this.queue.takeBatch(batchSize, maxBatchDelay, this.death.signal);
      const jobs = [...continuing, ...fresh];
      if (jobs.length === 0) continue;
      for (const job of fresh) this.active.set(job.request.id, job);
      this.worker.socket.send({ type: 'predict', requests: jobs.map(({ request }) => request) });

      if (mode === 'continuous') await this.deliver(await this.nextInTime());
      while (mode === 'default' && this.active.size > 0)
        await this.deliver(await this.nextInTime());
    }
  }

  private async readForever(): Promise<never> {
    for (;;) await this.deliver(await this.worker.socket.next());
  }

  private async nextInTime(): Promise<Reply> {
    const { responseTimeout } = this.batching;
    const timer = setTimeout(
      () => {
        console.error(
          `The worker did not answer within its responseTimeout of ${responseTimeout} s`,
        );
        void this.worker.kill();
      },
      Math.min(responseTimeout * 1000, 2 ** 31 - 1),
    );
    return this.worker.socket.next().finally(() => clearTimeout(timer));
  }

  private async deliver({ code, message, responses }: Reply): Promise<void> {
    if (code !== 200) {
      for (const job of this.active.values()) job.fail(code, message);
      this.active.clear();
      return;
    }
    for (const response of responses) {
      const job = this.active.get(response.id);
      if (!job) throw new Error(`The worker answered the unknown request ${response.id}`);
      await job.respond(response);
      const hasLeft = this.batching.mode === 'continuous' && !job.isOpen();
      // In async mode, a plain reply is followed by a `false` that releases its request.
      const isOver =
        this.batching.mode === 'async' ? streamsOn(response) === false : !streamsOn(response);
      if (isOver || hasLeft) this.active.delete(response.id);
      else job.request = { ...job.request, parameters: [] };
    }
  }
}
