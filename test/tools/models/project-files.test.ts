import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { cli } from '../../support/command.js';
import { fixture, folderWith, modelDir } from '../../support/files.js';

const HANDLER = 'export const handle = (data) => data;';
const ADDED = ['MAR-INF/MANIFEST.json', 'sitecustomize.py'];
const empty = (names) => Object.fromEntries(names.map((name) => [name, '']));

async function packed(cwd, ...flags) {
  const args = ['pack', '.', '--archive-format', 'no-archive', '--export-path', folderWith()];
  const { code, stdout, stderr } = await cli([...args, ...flags], { cwd });
  expect(code, stderr).toBe(0);
  const dir = stdout.trim();
  const names = readdirSync(dir, { recursive: true }).filter(
    (name) => statSync(join(dir, name)).isFile() && !ADDED.includes(name),
  );
  return { names: names.sort(), stderr };
}

test('tests and lock files are left out, and data with a name like theirs is not', async () => {
  const data = [
    'contest.js',
    'labels.test.json',
    'latest/words.js',
    'openapi.spec.yaml',
    'package.json',
    'test/picture.png',
    'vocabulary.lock',
    'weights.snap',
  ];
  const { names, stderr } = await packed(
    folderWith({
      'handler.ts': HANDLER,
      ...empty(data),
      'package.json': '{}',
      ...empty([
        'handler.test.ts',
        'handler.test-d.ts',
        'handler.test.js.snapshot',
        'lib/deep.spec.mjs',
        'lib/view.test.tsx',
        'lib/__tests__/input.json',
        '__snapshots__/handler.test.ts.snap',
        '__mocks__/sharp.js',
        'test/words.ts',
        'vitest.config.mts',
        'package-lock.json',
        'npm-shrinkwrap.json',
        'lib/yarn.lock',
        'pnpm-lock.yaml',
        'bun.lock',
        'bun.lockb',
        'vendor/torchserve-node-0.1.0.tgz',
      ]),
    }),
  );
  expect(names).toEqual([...data, 'handler.mjs'].sort());
  expect(stderr).toMatch(/Leaving out __mocks__\/sharp.js, .* and 9 more\. .* --extra-files/);
});

test('what the manifest names stays, with the data beside it', async () => {
  const dir = modelDir({
    handler: '__tests__/handler.test.ts',
    files: { '__tests__/handler.test.ts': HANDLER, ...empty(['__tests__/a.txt', 'b.test.ts']) },
  });
  expect((await packed(dir)).names).toEqual(['__tests__/a.txt', '__tests__/handler.test.mjs']);
});

test('what a flag names stays', async () => {
  const dir = folderWith({
    'a.spec.ts': HANDLER,
    '__tests__/model.onnx': { copy: fixture('models/affine/model.onnx') },
    ...empty(['yarn.lock', 'more/b.test.ts']),
  });
  const { names, stderr } = await packed(
    dir,
    ...['--handler', 'a.spec.ts', '--serialized-file', '__tests__/model.onnx'],
    ...['--extra-files', 'yarn.lock,more'],
  );
  expect(names).toEqual(['a.spec.mjs', 'b.test.ts', 'model.onnx', 'yarn.lock']);
  expect(stderr).not.toContain('yarn.lock');
});
