import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { isFile } from '../../formats/model-dir/handler-name.js';

export const TORCHSERVE_VERSION = '0.12.0';

/** A Python with TorchServe installed. `home` is the folder that holds its `ts` package. */
export interface PythonInstall {
  executable: string;
  home: string;
}

const FIND_HOME =
  'import importlib.util, os, sys; print(sys.executable); print(os.path.dirname(os.path.dirname(importlib.util.find_spec("ts").origin)))';

export function versionAt(home: string): string | undefined {
  const file = join(home, 'ts', 'version.txt');
  return isFile(file) ? readFileSync(file, 'utf8').trim() : undefined;
}

/** The named Python, else the one beside the `torchserve` command, else the default one. */
export function findPythonInstall(named: string | undefined): PythonInstall | undefined {
  const besideCommand = (process.env.PATH ?? '')
    .split(delimiter)
    .filter((dir) => isFile(join(dir, 'torchserve')))
    .map((dir) => join(dir, 'python3'));
  for (const candidate of named ? [named] : [...besideCommand, 'python3']) {
    const probe = spawnSync(candidate, ['-c', FIND_HOME], { encoding: 'utf8' });
    const [executable = '', home = ''] =
      probe.status === 0 ? probe.stdout.trim().split('\n').slice(-2) : [];
    const version = home ? versionAt(home) : undefined;
    if (version === TORCHSERVE_VERSION) return { executable, home };
    if (version)
      console.error(
        `warning: ${executable} has TorchServe ${version}, not ${TORCHSERVE_VERSION}, and is not used`,
      );
  }
  if (named)
    throw new Error(`${named} is not a Python with torchserve==${TORCHSERVE_VERSION} installed`);
  return undefined;
}
