// Sets up the reference for `npm run test:e2e` and `npm run bench` in .cache/python: the real
// TorchServe with its Python worker. Does nothing when that is up to date.

import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));
const REQUIREMENTS = 'scripts/reference-requirements.txt';
const home = resolve('.cache/python');
const stamp = resolve(home, 'installed.txt');
const requirements = readFileSync(REQUIREMENTS, 'utf8');

const has = (program, flag) => spawnSync(program, [flag]).status === 0;

function run(program, ...args) {
  if (spawnSync(program, args, { stdio: ['ignore', 2, 2] }).status === 0) return;
  console.error(`Failed: ${program} ${args.join(' ')}`);
  process.exit(1);
}

for (const [program, flag] of [
  ['java', '-version'],
  ['curl', '--version'],
]) {
  if (has(program, flag)) continue;
  console.error(`The end-to-end tests need ${program} on PATH (Java 17, for the frontend).`);
  process.exit(1);
}

// An environment cannot be moved, so its path is part of what must match.
const wanted = `${home}\n${requirements}`;
if (!existsSync(stamp) || readFileSync(stamp, 'utf8') !== wanted) {
  console.error(`Installing TorchServe and PyTorch in ${home}. This takes a few minutes, once.`);
  rmSync(home, { recursive: true, force: true });
  // PyPI's torch brings gigabytes of CUDA libraries; conda-forge has a build for the CPU.
  if (has('micromamba', '--version')) {
    const pinned = (name) => new RegExp(`^${name}==(.+)$`, 'm').exec(requirements)[1];
    const packages = [
      'python=3.11',
      'pip',
      `pytorch-cpu=${pinned('torch')}`,
      `torchvision=${pinned('torchvision')}=cpu*`,
    ];
    run(
      'micromamba',
      'create',
      '-qy',
      '-p',
      home,
      '--override-channels',
      '-c',
      'conda-forge',
      ...packages,
    );
  } else {
    run('python3', '-m', 'venv', home);
  }
  run(resolve(home, 'bin/python'), '-m', 'pip', 'install', '--quiet', '-r', REQUIREMENTS);
  writeFileSync(stamp, wanted);
}
