import { spawnSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { expect, test } from 'vitest';
import { nextFolder, replaceDist } from '../../scripts/replace-dist.js';
import { folderWith } from '../support/files.js';

const OLD = {
  'index.js': 'old',
  'chunk-AAAAAAAA.js': '',
  'worker-v18.cache': '',
  'types/gone.d.ts': '',
  '.next-other/index.js': '',
};

test('a build replaces the old code and bytecode, and leaves the types and other builds', () => {
  const dist = folderWith(OLD);
  replaceDist(folderWith({ 'index.js': 'new', 'chunk-BBBBBBBB.js': '' }), dist);
  expect(readdirSync(dist, { recursive: true }).sort()).toEqual([
    '.next-other',
    '.next-other/index.js',
    'chunk-BBBBBBBB.js',
    'index.js',
    'types',
    'types/gone.d.ts',
  ]);
  expect(readFileSync(join(dist, 'index.js'), 'utf8')).toBe('new');
});

test("a build removes a killed build's folder, and leaves a running one's", () => {
  const { pid: ended } = spawnSync('true');
  const dist = folderWith({ [`.next-${ended}-abcdef/index.js`]: '' });
  const folders = [nextFolder(dist), nextFolder(dist)].map((path) => basename(path));
  expect(readdirSync(dist).sort()).toEqual(folders.sort());
});

test('a build with types replaces those too', () => {
  const dist = folderWith(OLD);
  replaceDist(folderWith({ 'index.js': '', 'types/index.d.ts': '' }), dist);
  expect(readdirSync(join(dist, 'types'))).toEqual(['index.d.ts']);
});
