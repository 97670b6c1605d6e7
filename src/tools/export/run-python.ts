import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { scratchFolder } from '../models/archive/scratch.js';
import { readJsonFile } from '../../formats/values/json-file.js';
import { exportPython } from './environment.js';
import checkpoint from './python/checkpoint.py';
import main from './python/main.py';
import torchModule from './python/torch_module.py';
import { recordsForPython } from './tasks.js';

export interface InputShape {
  dims: number[];
  type: string;
}

export interface Job {
  kind: 'checkpoint' | 'module' | 'onnx';
  source: string;
  out: string;
  task?: string;
  quantize?: boolean;
  modelFile?: string;
  inputs?: InputShape[];
}

export interface Comparison {
  /** The largest, between the source's outputs and the export's. Null if they cannot be compared. */
  difference: number | null;
  /** The size of the source's largest output. */
  largest: number;
}

export async function runExporter(job: Job): Promise<Comparison> {
  const dir = scratchFolder();
  for (const [name, source] of Object.entries({ main, checkpoint, torch_module: torchModule })) {
    writeFileSync(join(dir, `${name}.py`), source);
  }
  const outcome = join(dir, 'outcome.json');
  const child = spawn(
    exportPython(),
    ['-B', join(dir, 'main.py'), JSON.stringify({ ...job, tasks: recordsForPython(), outcome })],
    {
      stdio: ['ignore', 2, 2],
      env: {
        ...process.env,
        ORT_DISABLE_TELEMETRY: '1',
        HF_HUB_DISABLE_TELEMETRY: '1',
        TOKENIZERS_PARALLELISM: 'false',
      },
    },
  );
  process.once('exit', () => child.kill('SIGKILL'));
  const [code, signal] = (await once(child, 'exit')) as [number | null, string | null];

  const result = readJsonFile(outcome) as (Comparison & { error?: string }) | undefined;
  if (!result)
    throw new Error(
      `The exporter stopped with ${signal ?? `code ${code}`}${signal === 'SIGKILL' ? ', perhaps for lack of memory' : ''}`,
    );
  if (result.error) throw new Error(`The export failed: ${result.error}`);
  return result;
}
