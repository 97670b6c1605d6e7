// Makes a Python environment with PyTorch. The tests' reference is made this way too.

import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { makeFolder } from '../../formats/files/make-folder.js';
import { tryClaim } from '../../formats/files/claim.js';
import { runStep } from '../system/run-step.js';

const POLL_MS = 250;

export interface Environment {
  home: string;
  /** What it holds, in words. */
  holds: string;
  /** They are pip's, and pin torch and torchvision. */
  requirements: string[];
  /** The file that is written last, and shows that the environment is whole and up to date. */
  stamp: { name: string; text: string };
}

/** An environment cannot be moved, so it is made in place, by one process while any others wait. */
export async function ensurePythonEnvironment(environment: Environment): Promise<void> {
  const { home, holds, requirements, stamp } = environment;
  const stampPath = join(home, stamp.name);
  const isReady = (): boolean =>
    existsSync(stampPath) && readFileSync(stampPath, 'utf8') === stamp.text;
  const lock = `${home}.lock`;
  if (isReady()) return;

  makeFolder(dirname(home));
  let claim = tryClaim(lock);
  if (!claim)
    console.error(
      `Waiting for another command, which is installing ${holds}. If none is running, remove ${lock}`,
    );
  for (; !claim; claim = tryClaim(lock)) await sleep(POLL_MS);
  try {
    if (isReady()) return;
    console.error(`Installing ${holds} in ${home}. This takes a few minutes, once.`);
    await install(home, requirements);
    writeFileSync(stampPath, stamp.text);
  } finally {
    claim.release();
  }
}

/** Replaces whatever is in `home`. */
async function install(home: string, requirements: string[]): Promise<void> {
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
  rmSync(home, { recursive: true, force: true, maxRetries: 5 });
  // PyPI's PyTorch brings gigabytes of CUDA libraries; conda-forge has a build for the CPU.
  if (spawnSync('micromamba', ['--version']).status === 0) {
    const channel = ['--override-channels', '-c', 'conda-forge'];
    await run('micromamba', ['create', '-qy', '-p', home, ...channel, ...packages]);
  } else {
    await run('python3', ['-m', 'venv', home]);
  }
  await run(join(home, 'bin/python'), ['-m', 'pip', 'install', '--quiet', ...requirements]);
}

async function run(program: string, args: string[]): Promise<void> {
  if (await runStep(program, args)) return;
  throw new Error(
    `"${program} ${args.join(' ')}" failed. This needs micromamba, or Python 3.11 to 3.13 with venv and pip.`,
  );
}
