// The Python process that holds an old handler.

import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { ModelConfig } from '../../../formats/model-dir/model-config.js';
import type { Tensor, TypedArray } from '../../../formats/tensor/tensor.js';
import type { Tensors } from '../../../inference/onnx/model.js';
import detectors from '../../export/python/detectors.py';
import { PythonError } from '../../export/python-error.js';
import { startPython, type PythonProgram } from '../../export/python-program.js';
import { scratchFolder } from '../../models/archive/scratch.js';
import { tensorFromBytes, type Parameter } from '../../testing/recording.js';
import { within } from '../../worker-client/batch.js';
import graphs from '../python/graphs.py';
import scene from '../python/scene.py';
import values from '../python/values.py';
import watch from '../python/watch.py';
import watch_inputs from '../python/watch_inputs.py';
import watch_models from '../python/watch_models.py';
import watch_request from '../python/watch_request.py';
import type { Call, Description, Observation, Probe } from './observation.js';

const SOURCES = {
  detectors,
  graphs,
  scene,
  values,
  watch,
  watch_inputs,
  watch_models,
  watch_request,
};
const EXPORT_SECONDS = 3600;

export interface Subject {
  name: string;
  dir: string;
  handler: string;
  config: ModelConfig;
}

/** Either takes the place of the model's run. */
export interface Staging {
  outputs?: Tensors;
  continuation?: string;
}

interface Stored {
  type: Exclude<Tensor['type'], 'string'>;
  dims: number[];
  file: string;
}

type Reply = Omit<Observation, 'request' | 'kind' | 'body' | 'calls'> & {
  body?: string;
  calls: (Omit<Call, 'inputs' | 'outputs'> &
    Record<'inputs' | 'outputs', Record<string, Stored>>)[];
};

export class Watcher {
  private readonly work = scratchFolder();
  private readonly program: PythonProgram;
  private lastLine = '';
  private hasBegun = false;

  constructor(
    python: string,
    private readonly subject: Subject,
    private readonly timeout?: number,
  ) {
    const { name, dir, handler, config } = subject;
    this.program = startPython(python, {
      name: 'its process',
      sources: SOURCES,
      main: 'watch',
      job: { name, dir, handler, batchSize: config.batchSize || 1, work: this.work },
      cwd: dir,
      // A compiled module would hide its calls, and a GPU rounds otherwise.
      env: { TORCHDYNAMO_DISABLE: '1', CUDA_VISIBLE_DEVICES: '' },
      onLine: (line) => (this.lastLine = line.trim() || this.lastLine),
    });
  }

  async load(): Promise<void> {
    // Importing PyTorch is no part of the handler's time.
    await this.ask('Python does not start', 'ready', {}, 'startupTimeout', undefined);
    const seconds = this.timeout ?? this.subject.config.startupTimeout;
    await this.ask('Its handler does not load', 'load', {}, 'startupTimeout', seconds);
  }

  async send(
    request: Probe,
    kind: Observation['kind'],
    { outputs, continuation }: Staging = {},
    parameters: Parameter[] = [{ ...request, name: 'body' }],
  ): Promise<Observation> {
    const question = {
      parameters: parameters.map(({ name, contentType, body }) => ({
        name,
        contentType,
        body: body.toString('base64'),
      })),
      outputs: outputs && this.store(outputs),
      continuation,
      greedy: true,
    };
    const seconds = this.timeout ?? this.subject.config.responseTimeout;
    const ask = (): Promise<Reply> =>
      this.ask(
        `Its handler does not answer ${request.name}`,
        'send',
        question,
        'responseTimeout',
        seconds,
      );
    if (!this.hasBegun) {
      await ask();
      await this.ask('Its handler cannot be watched', 'begin');
      this.hasBegun = true;
    }
    const { body = '', calls, headers = {}, ...rest } = await ask();
    return {
      ...rest,
      request,
      kind,
      headers,
      body: Buffer.from(body, 'base64'),
      calls: calls.map((call) => ({
        ...call,
        inputs: take(call.inputs),
        outputs: take(call.outputs),
      })),
    };
  }

  describe(): Promise<Description> {
    return this.ask('Its handler cannot be watched', 'describe');
  }

  /** Writes its tokenizer, its image processor and its model's `config.json`. */
  saveCompanions(out: string): Promise<{ hasTokenizer: boolean; hasProcessor: boolean }> {
    return this.ask('Its tokenizer cannot be saved', 'save_companions', { out });
  }

  /** No request can be watched after this. */
  saveModel<Result>({ model: index, name }: Call, path: string, wanted = {}): Promise<Result> {
    return this.ask(`Its ${name} cannot be exported to ONNX`, 'save_model', {
      index,
      path,
      ...wanted,
    });
  }

  close(): void {
    this.program.close();
    rmSync(this.work, { recursive: true, force: true });
  }

  private async ask<Result>(
    failure: string,
    method: string,
    keywords = {},
    setting = 'time limit',
    seconds: number | undefined = setting === 'time limit' ? EXPORT_SECONDS : undefined,
  ): Promise<Result> {
    try {
      const limit = this.timeout && seconds === this.timeout ? '--timeout' : setting;
      return await within(limit, seconds, this.program.call<Result>(method, keywords));
    } catch (cause) {
      const { message } = cause as Error;
      const last =
        cause instanceof PythonError || !this.lastLine
          ? ''
          : `. Its last line was: ${this.lastLine.slice(0, 300)}`;
      throw new Error(`${failure}: ${message}${last}`, { cause });
    }
  }

  private store(tensors: Tensors): object {
    const entries = Object.entries(tensors).map(([name, { type, dims, data }], at) => {
      const file = join(this.work, `staged-${at}`);
      writeFileSync(file, data as TypedArray);
      return [name, { type, dims, file }] as const;
    });
    return Object.fromEntries(entries);
  }
}

function take(stored: Record<string, Stored>): Tensors {
  const entries = Object.entries(stored).map(([name, { type, dims, file }]) => {
    const tensor = tensorFromBytes(type, dims, readFileSync(file));
    rmSync(file);
    return [name, tensor] as const;
  });
  return Object.fromEntries(entries);
}
