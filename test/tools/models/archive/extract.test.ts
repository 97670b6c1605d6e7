import { readdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { create } from 'tar';
import { expect, onTestFinished, test, vi } from 'vitest';
import { ZipFile } from 'yazl';
import { extractModel } from '../../../../src/tools/models/archive/extract.js';
import { folderWith } from '../../../support/files.js';

async function zipOf(name, { from = '', to = '', ...options } = {}) {
  const zip = new ZipFile();
  zip.addBuffer(Buffer.from('content'), name, { compress: false, ...options });
  zip.end();
  const bytes = Buffer.from(
    (await buffer(zip.outputStream)).toString('latin1').replaceAll(from, to),
    'latin1',
  );
  return join(folderWith({ 'm.zip': bytes }), 'm.zip');
}

async function tarOf(name, options = {}) {
  const dir = folderWith({ 'in/file': 'content', outside: 'content' });
  symlinkSync('file', join(dir, 'in/link'));
  await create({ file: join(dir, 'm.tar.gz'), cwd: join(dir, 'in'), gzip: true, ...options }, [
    name,
  ]);
  return join(dir, 'm.tar.gz');
}

test('a zip of a folder opens as that folder', async () => {
  expect(readdirSync(await extractModel(await zipOf('folder/handler.ts'), folderWith()))).toEqual([
    'handler.ts',
  ]);
});

test.each([
  [
    'a zip path that escapes',
    () => zipOf('aa/file', { from: 'aa/', to: '../' }),
    /invalid relative path/,
  ],
  ['a link in a zip', () => zipOf('file', { mode: 0o120777 }), /is a link/],
  ['a damaged zip', () => zipOf('file', { from: 'content', to: 'contend' }), /checksum is wrong/],
  [
    'a tar path that escapes',
    () => tarOf('../outside', { preservePaths: true }),
    /path contains '\.\.'/,
  ],
  ['a link in a tar', () => tarOf('link'), /is a link/],
  [
    'a file that is no archive',
    async () => join(folderWith({ 'm.mar': 'text' }), 'm.mar'),
    /Cannot unpack .*m.mar/,
  ],
])('%s is refused', async (_, make, message) => {
  const parent = folderWith({ 'out/.keep': '' });
  await expect(extractModel(await make(), join(parent, 'out'))).rejects.toThrow(message);
  expect(readdirSync(parent)).toEqual(['out']);
});

test.each([() => zipOf('file'), () => tarOf('file')])(
  'an archive that expands past the limit is refused: %#',
  async (make) => {
    vi.stubEnv('TORCHSERVE_NODE_MAX_UNPACKED_BYTES', '5');
    onTestFinished(() => void vi.unstubAllEnvs());
    const dir = folderWith();
    await expect(extractModel(await make(), dir)).rejects.toThrow(/expands to more than 5 bytes/);
    expect(readdirSync(dir)).toEqual([]);
  },
);
