// The exporter's Python process. It lives through the export and its proof, since PyTorch is slow to import.

import { spawn } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';
import { scratchFolder } from '../models/archive/scratch.js';
import { exportPython } from './environment.js';
import { PythonError } from './python-error.js';
import beam_margins from './python/beam_margins.py';
import checkpoint from './python/checkpoint.py';
import detectors from './python/detectors.py';
import graph_check from './python/graph_check.py';
import last_token_head from './python/last_token_head.py';
import lone_encoder from './python/lone_encoder.py';
import main from './python/main.py';
import marian_tokenizer from './python/marian_tokenizer.py';
import module_reference from './python/module_reference.py';
import packed_families from './python/packed_families.py';
import packed_feeds from './python/packed_feeds.py';
import packed_graph from './python/packed_graph.py';
import packed_layers from './python/packed_layers.py';
import packed_modules from './python/packed_modules.py';
import packed_parts from './python/packed_parts.py';
import packed_writer from './python/packed_writer.py';
import pipeline_reference from './python/pipeline_reference.py';
import recording from './python/recording.py';
import sentence_modules from './python/sentence_modules.py';
import sentence_reference from './python/sentence_reference.py';
import support from './python/support.py';
import text_module from './python/text_module.py';
import timm_model from './python/timm_model.py';
import tokenizer_files from './python/tokenizer_files.py';
import torch_module from './python/torch_module.py';
import { recordsForPython } from './tasks.js';

const SOURCES = {
  beam_margins,
  checkpoint,
  detectors,
  graph_check,
  last_token_head,
  lone_encoder,
  main,
  marian_tokenizer,
  module_reference,
  packed_families,
  packed_feeds,
  packed_graph,
  packed_layers,
  packed_modules,
  packed_parts,
  packed_writer,
  pipeline_reference,
  recording,
  sentence_modules,
  sentence_reference,
  support,
  text_module,
  timm_model,
  tokenizer_files,
  torch_module,
};

export interface InputShape {
  name?: string;
  dims: number[];
  type: string;
}

export interface Job {
  kind: 'checkpoint' | 'module';
  source: string;
  out: string;
  task?: string;
  /** A generator's. By default it is packed, if the model can be. */
  graph?: 'packed' | 'optimum';
  modelFile?: string;
  inputs?: InputShape[];
  /** A folder, whose tokenizer takes the place of the source's own. */
  tokenizer?: string;
  /** The source's `index_to_name.json`, which need not lie beside its checkpoint. */
  labels?: string;
}

export interface Exporter {
  /** Calls a method of main.py's `Exporter`, one at a time. */
  call<Result = void>(method: string, keywords?: object): Promise<Result>;
  close(): void;
}

/** The process starts at the first call, so a job that needs no Python installs none. */
export function exporterFor(job: Job): Exporter {
  let ready: Promise<string> | undefined;
  let started: Exporter | undefined;
  return {
    async call(method, keywords) {
      const python = await (ready ??= exportPython());
      return (started ??= start(python, job)).call(method, keywords);
    },
    close: () => started?.close(),
  };
}

function start(python: string, job: Job): Exporter {
  const dir = scratchFolder();
  for (const [name, source] of Object.entries(SOURCES))
    writeFileSync(join(dir, `${name}.py`), source);
  const child = spawn(
    python,
    ['-B', join(dir, 'main.py'), JSON.stringify({ ...job, tasks: recordsForPython() })],
    {
      stdio: ['pipe', 2, 2, 'pipe'],
      env: {
        ...process.env,
        ORT_DISABLE_TELEMETRY: '1',
        HF_HUB_DISABLE_TELEMETRY: '1',
        TOKENIZERS_PARALLELISM: 'false',
      },
    },
  );
  const close = (): void => void child.kill('SIGKILL');
  const ending = new Promise<string>((resolve) => {
    child.once('error', ({ message }) => resolve(message));
    child.once('exit', (code, signal) =>
      resolve(
        signal === 'SIGKILL' ? 'SIGKILL, perhaps for lack of memory' : (signal ?? `code ${code}`),
      ),
    );
  });
  // A process that has died shows in its missing reply.
  child.stdin?.on('error', () => undefined);
  const replies = createInterface({ input: child.stdio[3] as Readable })[Symbol.asyncIterator]();

  return {
    close,
    async call<Result>(method: string, keywords = {}) {
      child.stdin?.write(`${JSON.stringify([method, keywords])}\n`);
      const line = await Promise.race([replies.next(), ending]);
      if (typeof line === 'string' || line.done)
        throw new Error(`The exporter stopped with ${await ending}`);
      const { value, error } = JSON.parse(line.value) as { value: Result; error?: string };
      if (error !== undefined) throw new PythonError(error);
      return value;
    },
  };
}
