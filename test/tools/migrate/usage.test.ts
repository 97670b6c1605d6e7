// What migrate does before it needs Python.

import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { shareSamples } from '../../../src/tools/migrate/sources.js';
import { migratedConfig } from '../../../src/tools/migrate/writing/config.js';
import { parseYamlMapping } from '../../../src/formats/values/yaml.js';
import { cli } from '../../support/command.js';
import { fixture, folderWith } from '../../support/files.js';

const migrate = (cwd, ...args) =>
  cli(['migrate', ...args, '--out', 'out', '--samples', 'in.txt'], { cwd });

test('it needs --out and --samples', async () => {
  expect((await cli(['migrate', 'a.mar', '--out', 'out'])).code).toBe(2);
  expect((await cli(['migrate', 'a.mar', '--samples', 'in'])).code).toBe(2);
});

test.each([
  [['none.mar'], 'There is no file or folder none.mar'],
  [['in.txt'], 'is not a .mar, a .war, or a folder that holds one'],
  [['a.mar', '--python', 'no-python'], 'no-python is not a Python with torchserve'],
])('%j is refused, and nothing is written', async (args, message) => {
  const cwd = folderWith({ 'in.txt': 'x', 'a.mar': '' });
  expect(await migrate(cwd, ...args)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(message),
  });
  expect(readdirSync(cwd).sort()).toEqual(['a.mar', 'in.txt']);
});

test('each archive of a store gets its own verdict, and earlier work is left alone', async () => {
  const encoder = { copy: fixture('released/export-1/encoder.mar') };
  const cwd = folderWith({
    'in.txt': 'x',
    'store/broken.mar': 'not a zip',
    'store/broken-flow.war': 'not a zip',
    'store/encoder.mar': encoder,
    'store/ported.mar': encoder,
    'store/notes.txt': '',
    'out/ported/handler.ts': 'mine',
  });
  const { code, stdout } = await migrate(cwd, 'store', '--json');
  expect(code).toBe(1);
  expect(JSON.parse(stdout).models).toMatchObject([
    {
      name: 'broken-flow',
      kind: 'workflow',
      status: 'failed',
      reason: expect.stringContaining('Cannot unpack'),
    },
    { name: 'broken', status: 'failed', reason: expect.stringContaining('Cannot unpack') },
    { name: 'encoder', status: 'unchanged' },
    { name: 'ported', status: 'failed', reason: expect.stringContaining('is there already') },
  ]);
  expect(readdirSync(join(cwd, 'out'), { recursive: true })).toEqual([
    'ported',
    'ported/handler.ts',
  ]);
});

test("a sample folder or file with a model's name is that model's", () => {
  const dir = folderWith({
    'all/cats/1.png': '',
    'all/mood.jsonl': '1\n2\n',
    'all/any.txt': '',
    'dogs-v2/a': '',
  });
  const archives = [
    ['cats', 'cats'],
    ['mood', 'mood'],
    ['dogs', 'dogs-v2'],
    ['none', 'none'],
  ].map(([name, stem]) => ({ name, stem }));
  const { own, common } = shareSamples(
    [join(dir, 'all'), join(dir, 'dogs-v2')],
    archives,
    undefined,
  );
  const names = (samples) => samples.map(({ name }) => name.slice(dir.length + 1));
  expect([...own.values(), common].map(names)).toEqual([
    ['all/cats/1.png'],
    ['all/mood.jsonl:1', 'all/mood.jsonl:2'],
    ['dogs-v2/a'],
    [],
    ['all/any.txt'],
  ]);
});

test("a config keeps its comments, and a Python handler's key does not steer a built-in", () => {
  const text =
    '# Ours.\nbatchSize: 4\nparallelType: tp\nhandler:\n  topk: 9 # unused\n  shop: north\n';
  const migrated = migratedConfig({ text, values: parseYamlMapping(text) }, 'images', {
    mean: [0.5, 0.25],
  });
  expect(parseYamlMapping(migrated.text)).toEqual({
    batchSize: 4,
    handler: { shop: 'north', mean: [0.5, 0.25] },
  });
  expect(migrated.text).toMatch(/^# Ours\.[^]*# topk: 9/);
  expect(migrated.lost.join()).toMatch(/parallelType.*handler\.topk, handler\.shop/);
});
