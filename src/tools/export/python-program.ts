// A Python program that takes calls. Each line of its stdin is one, answered on descriptor 3.

import { spawn } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';
import { parseJson } from '../../formats/values/json-read.js';
import { scratchFolder } from '../models/archive/scratch.js';
import { PythonError } from './python-error.js';

export interface PythonProgram {
  /** One at a time. */
  call<Result = void>(method: string, keywords?: object): Promise<Result>;
  close(): void;
}

interface ProgramOptions {
  /** For messages. */
  name: string;
  /** Each module's text, by its name. */
  sources: Record<string, string>;
  main: string;
  /** Its first argument, as JSON. */
  job: object;
  cwd?: string;
  env?: Record<string, string>;
  /** Takes what it prints, which otherwise goes to stderr. */
  onLine?: (line: string) => void;
}

export function startPython(python: string, options: ProgramOptions): PythonProgram {
  const { name, sources, main, job, cwd, env, onLine } = options;
  const dir = scratchFolder();
  for (const [module, source] of Object.entries(sources))
    writeFileSync(join(dir, `${module}.py`), source);
  const output = onLine ? 'pipe' : 2;
  const child = spawn(python, ['-B', join(dir, `${main}.py`), JSON.stringify(job)], {
    cwd,
    stdio: ['pipe', output, output, 'pipe'],
    env: {
      ...process.env,
      ORT_DISABLE_TELEMETRY: '1',
      HF_HUB_DISABLE_TELEMETRY: '1',
      TOKENIZERS_PARALLELISM: 'false',
      ...env,
    },
  });
  for (const input of [child.stdout, child.stderr])
    if (input && onLine) createInterface({ input }).on('line', onLine);
  const close = (): void => {
    child.kill('SIGKILL');
    // A process that it started may hold the pipes open.
    for (const pipe of child.stdio) pipe?.destroy();
  };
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
        throw new Error(`${name} stopped with ${await ending}`);
      const { value, error } = parseJson(line.value) as { value: Result; error?: string };
      if (error !== undefined) throw new PythonError(error);
      return value;
    },
  };
}
