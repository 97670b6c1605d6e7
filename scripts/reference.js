// Sets up the reference for `npm run test:e2e` and `npm run bench` in .cache/python: the real
// TorchServe with its Python worker. Does nothing when that is up to date.

import { spawnSync } from 'node:child_process';
import { mkdirSync, readFileSync, realpathSync } from 'node:fs';
import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { tsImport } from 'tsx/esm/api';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));
const REQUIREMENTS = 'scripts/reference-requirements.txt';
mkdirSync('.cache', { recursive: true });
// Several checkouts may share one .cache through a link.
const home = resolve(realpathSync('.cache'), 'python');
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

const load = (file) => tsImport(`../src/tools/${file}.ts`, import.meta.url);
const { endChildrenWithThisProcess } = await load('system/children');
const { ensurePythonEnvironment } = await load('export/python-environment');
const lines = requirements.split('\n').map((line) => line.replace(/(^|\s)#.*/, '').trim());
endChildrenWithThisProcess();
await ensurePythonEnvironment({
  home,
  holds: 'TorchServe and PyTorch',
  requirements: lines.filter(Boolean),
  // An environment cannot be moved, so its path is part of what must match.
  stamp: { name: 'installed.txt', text: `${home}\n${requirements}` },
});
