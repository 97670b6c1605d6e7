// Rewrites a model's graphs by a recipe. Each step is a Python process of its own, whose memory is
// free again before a worker is timed.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { isFile } from '../../formats/model-dir/handler-name.js';
import { exportPython } from '../export/environment.js';
import { scratchFolder } from '../models/archive/scratch.js';
import blocks from './python/blocks.py';
import calibration from './python/calibration.py';
import convolutions from './python/convolutions.py';
import model_graph from './python/model_graph.py';
import quantize from './python/quantize.py';
import recorded from './python/recorded.py';
import rows from './python/rows.py';
import sensitivity from './python/sensitivity.py';
import type { Recipe, Survey } from './recipes.js';

const SOURCES = {
  blocks,
  calibration,
  convolutions,
  model_graph,
  quantize,
  recorded,
  rows,
  sensitivity,
};

export interface Graph extends Survey {
  /** Within the model's folder. */
  name: string;
  /** How many of the recorded runs were its own. */
  runs: number;
}

export class Quantizer {
  /** For the recorded runs, and what is learnt from them. */
  readonly work: string;

  /** @param parent On a disk with room for a gigabyte of runs. */
  constructor(
    private readonly dir: string,
    private readonly names: readonly string[],
    parent: string,
  ) {
    this.work = scratchFolder(parent, '.calibrating-');
    for (const [name, source] of Object.entries(SOURCES))
      writeFileSync(join(this.work, `${name}.py`), source);
  }

  async survey(): Promise<Graph[]> {
    const graphs: Graph[] = [];
    for (const name of this.names)
      graphs.push({ name, ...(await this.call<Omit<Graph, 'name'>>(name)) });
    return graphs;
  }

  async write(name: string, recipe: Recipe, out: string): Promise<void> {
    await this.call(name, { recipe, target: join(out, name), index: this.names.indexOf(name) });
  }

  private async call<Result>(name: string, more = {}): Promise<Result> {
    const { work } = this;
    const [reply, job] = [
      join(work, 'reply.json'),
      { work, source: join(this.dir, name), ...more },
    ];
    rmSync(reply, { force: true });
    const child = spawn(
      await exportPython(),
      ['-B', join(work, 'quantize.py'), JSON.stringify(job)],
      {
        stdio: ['ignore', 2, 2],
        env: { ...process.env, ORT_DISABLE_TELEMETRY: '1', TMPDIR: work },
      },
    );
    const [code, signal] = (await once(child, 'exit')) as [number | null, string | null];
    if (!isFile(reply)) {
      const hint = signal === 'SIGKILL' ? ', perhaps for lack of memory' : '';
      throw new Error(`The quantizer stopped with ${signal ?? `code ${code}`}${hint}`);
    }
    const { value, error } = JSON.parse(readFileSync(reply, 'utf8')) as {
      value: Result;
      error?: string;
    };
    if (error !== undefined) throw new Error(`${name} cannot be quantized: ${error}`);
    return value;
  }
}
