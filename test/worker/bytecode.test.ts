import { cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Script } from 'node:vm';
import { expect, test } from 'vitest';
import { outputOf } from '../support/command.js';
import { CLI, folderWith } from '../support/files.js';

const DIST = dirname(CLI);
const [CACHE] = readdirSync(DIST).filter((name) => name.endsWith('.cache'));

test('this Node accepts the bytecode that the build wrote', () => {
  const cachedData = readFileSync(join(DIST, CACHE));
  const script = new Script(readFileSync(join(DIST, 'worker.js'), 'utf8'), { cachedData });
  expect(script.cachedDataRejected).toBe(false);
});

test.each([
  ['missing', rmSync],
  ['refused', (path) => writeFileSync(path, Buffer.alloc(4096))],
])('the worker runs when its bytecode is %s', async (_, spoil) => {
  const dir = folderWith({ 'package.json': '{"type": "module"}' });
  cpSync(DIST, join(dir, 'dist'), { recursive: true });
  spoil(join(dir, 'dist', CACHE));
  await expect(
    outputOf(process.execPath, [join(dir, 'dist/torchserve-node.js'), 'worker']),
  ).rejects.toThrow('--sock-type must be unix or tcp');
});
