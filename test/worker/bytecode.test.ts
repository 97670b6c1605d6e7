import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { run } from '../support/command.js';
import { CLI, folderWith } from '../support/files.js';

const DIST = dirname(CLI);
const [CACHE] = readdirSync(DIST).filter((name) => /^worker-v.*\.cache$/.test(name));

/** What the worker says to wrong usage, in a copy of the build whose source no longer matches its bytecode. */
async function complaintAfter(change) {
  const dir = folderWith({ 'package.json': '{"type": "module"}', dist: { copy: DIST } });
  const source = join(dir, 'dist/worker.js');
  // V8 checks only the source's length, so the words show which of the two ran.
  writeFileSync(source, readFileSync(source, 'utf8').replace('unix or tcp"', 'UNIX OR TCP"'));
  change(join(dir, 'dist', CACHE));
  return (await run(process.execPath, [join(dir, 'dist/torchserve-node.js'), 'worker'])).stderr;
}

test('the worker runs from the bytecode that the build wrote', async () => {
  expect(await complaintAfter(() => undefined)).toContain('--sock-type must be unix or tcp');
});

test.each([
  ['missing', rmSync],
  ['refused', (path) => writeFileSync(path, Buffer.alloc(4096))],
])('the worker runs from its source when its bytecode is %s', async (_, spoil) => {
  expect(await complaintAfter(spoil)).toContain('--sock-type must be UNIX OR TCP');
});
