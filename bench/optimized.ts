// What `optimize` makes of a model, and workers laid out as it says.

import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Layout } from '../src/tools/optimize/bench.js';
import type { Report } from '../src/tools/optimize/report.js';
import { kept, packNode } from './models.js';
import { CLI, outputOf } from './setup.js';
import { batchOf, Worker } from './worker.js';

const QUANTIZER = 'src/tools/optimize/python';

/** It is kept until the quantizer changes. */
export function optimized(name: string, model: string, ...flags: string[]): Report {
  const hash = createHash('sha256');
  for (const file of readdirSync(QUANTIZER).filter((entry) => entry.endsWith('.py')))
    hash.update(readFileSync(join(QUANTIZER, file)));
  const out = kept(`${name}-optimized-${hash.digest('hex').slice(0, 8)}`);
  if (!existsSync(`${out}.json`)) {
    rmSync(out, { recursive: true, force: true });
    const report = outputOf(
      process.execPath,
      CLI,
      'optimize',
      model,
      '--out',
      out,
      '--json',
      ...flags,
    );
    writeFileSync(`${out}.json`, report);
  }
  return { ...(JSON.parse(readFileSync(`${out}.json`, 'utf8')) as Report), out };
}

/** A model's workers, driven at their sockets. */
export class Crew {
  private constructor(
    private readonly workers: Worker[],
    private readonly batchSize: number,
  ) {}

  static async start(
    name: string,
    dir: string,
    { workers, threads, batchSize }: Layout,
  ): Promise<Crew> {
    const model = packNode(name, [dir], {
      minWorkers: workers,
      maxWorkers: workers,
      node: { threads },
    });
    const started: Worker[] = [];
    while (started.length < workers) started.push(await Worker.start(model, batchSize));
    return new Crew(started, batchSize);
  }

  /** Each worker takes the next batch when it is free. */
  async answer(bodies: (Buffer | string)[]): Promise<{ answers: Buffer[]; rate: number }> {
    const type = typeof bodies[0] === 'string' ? 'application/json' : '';
    const { batchSize } = this;
    const batches = Array.from({ length: Math.ceil(bodies.length / batchSize) }, (_, at) =>
      batchOf(bodies.slice(at * batchSize, (at + 1) * batchSize), type),
    );
    const [queue, answers, start] = [batches.entries(), new Array<Buffer[]>(), performance.now()];
    await Promise.all(
      this.workers.map(async (worker) => {
        for (const [at, batch] of queue) answers[at] = await worker.predict(batch);
      }),
    );
    return { answers: answers.flat(), rate: (1000 * bodies.length) / (performance.now() - start) };
  }

  async stop(): Promise<void> {
    await Promise.all(this.workers.map((worker) => worker.stop()));
  }
}
