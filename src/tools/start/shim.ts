// The program that the frontend is given as its Python. It is a shell script because the frontend
// stops a worker with SIGKILL, so the worker has to replace this process, and Node 20 cannot exec.

import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { scratchFolder } from '../models/archive/scratch.js';
import { MAX_RESPONSE_SIZE_VARIABLE } from '../../formats/model-dir/settings.js';
import { shellQuote } from '../models/curl-line.js';
import { TORCHSERVE_VERSION, type PythonInstall } from './python.js';

export interface ShimOptions {
  workerCommand: readonly string[];
  helperCommand: readonly string[];
  python: PythonInstall | undefined;
  maxResponseSize: number;
}

export interface Shim {
  path: string;
  /** The model directory of a worker that it started. */
  modelDirOf(pid: number): string | undefined;
}

export function writeShim({
  workerCommand,
  helperCommand,
  python,
  maxResponseSize,
}: ShimOptions): Shim {
  const dir = scratchFolder();
  const [path, record] = [join(dir, 'python'), join(dir, 'workers')];
  const quote = (...words: readonly string[]): string => words.map(shellQuote).join(' ');
  const noPython = `This needs Python with torchserve==${TORCHSERVE_VERSION}; install it, or name it with --python.`;
  // Without Python, the Node worker takes every model, and says why it cannot load a Python one.
  const toPython = python
    ? `! is_packed && ${quote(...helperCommand)} is-python && exec ${quote(python.executable, join(python.home, 'ts/model_service_worker.py'))} "$@"`
    : '';

  const script = `#!/bin/sh
# What pack wrote is for Node, and asking would take as long as starting its worker.
is_packed() {
  [ -f sitecustomize.py ] && read -r line < sitecustomize.py && [ "$line" = '# Written by torchserve-node pack.' ]
}
case "$1" in
*model_service_worker.py)
  shift
  printf '%s %s\\n' $$ "$PWD" >> ${quote(record)}
  export ${MAX_RESPONSE_SIZE_VARIABLE}=${maxResponseSize}
  ${toPython}
  exec ${quote(...workerCommand)} "$@" ;;
*metric_collector.py)
  shift
  exec ${quote(...helperCommand)} collect "$@" ;;
esac
${python ? `exec ${quote(python.executable)} "$@"` : `echo ${quote(noPython)} >&2; exit 1`}
`;
  writeFileSync(path, script, { mode: 0o755 });
  return {
    path,
    modelDirOf(pid) {
      const lines = existsSync(record) ? readFileSync(record, 'utf8').split('\n') : [];
      return lines.findLast((line) => line.startsWith(`${pid} `))?.slice(`${pid} `.length);
    },
  };
}
