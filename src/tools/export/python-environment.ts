// Makes a Python environment with PyTorch. The tests' reference is made this way too.

import { spawnSync } from 'node:child_process';
import { mkdirSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';

/** Replaces whatever is in `home`. The requirements are pip's, and pin torch and torchvision. */
export function makePythonEnvironment(home: string, requirements: string[]): void {
  const pinned = (name: string): string => {
    const version = requirements.find((line) => line.startsWith(`${name}==`))?.split('==')[1];
    if (!version) throw new Error(`The requirements do not pin ${name}`);
    return version;
  };
  const packages = [
    'python=3.11',
    'pip',
    `pytorch-cpu=${pinned('torch')}`,
    `torchvision=${pinned('torchvision')}=cpu*`,
  ];
  rmSync(home, { recursive: true, force: true });
  mkdirSync(dirname(home), { recursive: true });
  // PyPI's PyTorch brings gigabytes of CUDA libraries; conda-forge has a build for the CPU.
  if (spawnSync('micromamba', ['--version']).status === 0) {
    const channel = ['--override-channels', '-c', 'conda-forge'];
    run('micromamba', ['create', '-qy', '-p', home, ...channel, ...packages]);
  } else {
    run('python3', ['-m', 'venv', home]);
  }
  run(join(home, 'bin/python'), ['-m', 'pip', 'install', '--quiet', ...requirements]);
}

function run(program: string, args: string[]): void {
  if (spawnSync(program, args, { stdio: ['ignore', 2, 2] }).status === 0) return;
  throw new Error(
    `"${program} ${args.join(' ')}" failed. This needs micromamba, or Python 3.11 to 3.13 with venv and pip.`,
  );
}
