// Sets up the reference for `npm run test:e2e` and `npm run bench` in .cache/python: the real
// TorchServe with its Python worker. Does nothing when that is up to date.

import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, realpathSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { tsImport } from 'tsx/esm/api';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));
const REQUIREMENTS = 'scripts/reference-requirements.txt';
mkdirSync('.cache', { recursive: true });
// Several checkouts may share one .cache through a link.
const home = resolve(realpathSync('.cache'), 'python');
const stamp = resolve(home, 'installed.txt');
const requirements = readFileSync(REQUIREMENTS, 'utf8');

const has = (program, flag) => spawnSync(program, [flag]).status === 0;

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
  const { makePythonEnvironment } = await tsImport(
    '../src/tools/export/python-environment.ts',
    import.meta.url,
  );
  const lines = requirements.split('\n').map((line) => line.replace(/(^|\s)#.*/, '').trim());
  makePythonEnvironment(home, lines.filter(Boolean));
  writeFileSync(stamp, wanted);
}
