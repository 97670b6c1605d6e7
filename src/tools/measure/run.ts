// A closed loop: each of `concurrency` senders waits for its reply, and then takes the next request.

import {
  Endpoint,
  type EndpointOptions,
  type Failure,
  type Payload,
  type Result,
} from './endpoint.js';
import { Progress } from './progress.js';
import { reportOf, type Report, type Tally } from './report.js';

export interface RunOptions extends EndpointOptions {
  warmup: number;
}

export interface Workload {
  requests: number;
  payloadAt(index: number): Payload;
  /** Sees each good reply after the warm-up, off the clock, and may refuse it. */
  accept?(index: number, body: Buffer): Failure | undefined;
  /** Called once: at the end, or with what there is when a signal is about to end the process. */
  conclude(report: Report): void;
}

const SIGNALS = ['SIGINT', 'SIGTERM'] as const;

/**
 * Warms the server up, and then measures it. Returns whether every measured request succeeded.
 * @throws if the whole warm-up fails
 */
export async function measure(url: URL, workload: Workload, options: RunOptions): Promise<boolean> {
  const { concurrency, warmup } = options;
  const endpoint = new Endpoint(url, options);
  const phase = (label: string, requests: number, accept?: Workload['accept']): Phase =>
    new Phase(label, requests, async (index) => {
      const result = await endpoint.post(workload.payloadAt(index));
      const failure = 'body' in result && accept?.(index, result.body);
      return failure ? { failure } : result;
    });

  try {
    if (warmup > 0) {
      const warming = phase('Warm-up', warmup);
      await warming.run(concurrency);
      const { timings, errors } = warming.finish();
      if (timings.length === 0)
        throw new Error(`Every warm-up request failed: ${[...errors.keys()].join(', ')}`);
    }

    const measuring = phase('Requests', workload.requests, workload.accept?.bind(workload));
    const conclude = (): boolean => {
      for (const signal of SIGNALS) process.off(signal, conclude);
      const report = reportOf(measuring.finish(), { url, concurrency, warmup });
      workload.conclude(report);
      return report.failed === 0;
    };
    for (const signal of SIGNALS) process.prependListener(signal, conclude);
    await measuring.run(concurrency);
    return conclude();
  } finally {
    endpoint.close();
  }
}

class Phase {
  private readonly start = performance.now();
  private readonly tally: Tally = { timings: [], errors: new Map(), seconds: 0 };
  private readonly progress: Progress;
  private next = 0;

  constructor(
    label: string,
    private readonly requests: number,
    private readonly send: (index: number) => Promise<Result>,
  ) {
    this.progress = new Progress(label, requests);
  }

  async run(concurrency: number): Promise<void> {
    const length = Math.min(concurrency, this.requests);
    await Promise.all(
      Array.from({ length }, async () => {
        while (this.next < this.requests) this.record(await this.send(this.next++));
      }),
    );
  }

  finish(): Tally {
    const seconds = (performance.now() - this.start) / 1000;
    this.progress.finish();
    return { ...this.tally, seconds };
  }

  private record(result: Result): void {
    const { timings, errors } = this.tally;
    if ('timing' in result) {
      timings.push(result.timing);
      return this.progress.count(undefined);
    }
    const { kind, message } = result.failure;
    const error = errors.get(kind) ?? { kind, count: 0, message };
    error.count++;
    errors.set(kind, error);
    this.progress.count(result.failure);
  }
}
