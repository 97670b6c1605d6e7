import { readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { extractModel } from '../../src/tools/models/archive/extract.js';
import { outputOf, pack } from '../support/command.js';
import { CLI, fixture, folderWith, ROOT } from '../support/files.js';
import { archiver, PYTHON_BIN, startStock } from '../support/torchserve.js';

const EXTRAS = [
  'one.txt',
  'deep/er/two.txt',
  'tree/a.txt',
  'tree/.hidden',
  'tree/sub/b.txt',
  'tree/sub/.git/c',
  'tree/__pycache__/d',
  'g/1.json',
  'g/2.json',
  'g/.3.json',
  'g/4.csv',
  'g/dir.json/inner',
  'g/x/5.json',
  'q/v1.bin',
  'q/v22.bin',
  'q/a.cfg',
  'q/c.cfg',
];
const sources = () =>
  folderWith({
    ...Object.fromEntries(
      [...EXTRAS, 'code/handler.py', 'code/handler.ts'].map((name) => [name, `// ${name}`]),
    ),
    'weights/net.onnx': { copy: fixture('models/affine/model.onnx') },
    'conf/model.yaml': 'models: {}\ndag: {}',
  });

async function opened(path, manifest) {
  const dir = /\.(mar|war|gz)$/.test(path) ? await extractModel(path, folderWith()) : path;
  const files = readdirSync(dir, { recursive: true, withFileTypes: true }).filter((entry) =>
    entry.isFile(),
  );
  const names = files
    .map((entry) => join(entry.parentPath, entry.name).slice(dir.length + 1))
    .sort();
  return { names, manifest: JSON.parse(readFileSync(join(dir, manifest), 'utf8')) };
}

/** Ours has the bundle where theirs has the Python file, and the launcher as well. */
function expectSameLayout(ours, theirs) {
  expect(ours.names).toEqual(
    [
      ...theirs.names.map((name) => name.replace('handler.py', 'handler.mjs')),
      'sitecustomize.py',
    ].sort(),
  );
  const manifest = JSON.parse(JSON.stringify(theirs.manifest).replace('handler.py', 'handler.mjs'));
  expect(ours.manifest).toEqual({
    ...manifest,
    createdOn: expect.stringMatching(/^\d\d\/\d\d\/\d{4} \d\d:\d\d:\d\d$/),
  });
}

test.each([
  ['default', 'm.mar'],
  ['tgz', 'm.tar.gz'],
  ['no-archive', 'm'],
])('%s: files land where torch-model-archiver puts them', async (format, file) => {
  const [cwd, ours, theirs] = [sources(), folderWith(), folderWith()];
  const flags = [
    '--serialized-file',
    'weights/net.onnx',
    '-c',
    'conf/model.yaml',
    '--archive-format',
    format,
    '--extra-files',
    'one.txt,deep/er/two.txt,tree,g/*.json,q/v?.bin,q/[ab].cfg,none/*',
  ];
  await archiver(theirs, 'm', [...flags, '--handler', 'code/handler.py'], cwd);
  await pack(
    [
      ...flags,
      '--handler',
      'code/handler.ts',
      '--model-name',
      'm',
      '-v',
      '1.0',
      '--export-path',
      ours,
    ],
    { cwd },
  );
  const open = (store) => opened(join(store, file), 'MAR-INF/MANIFEST.json');
  expectSameLayout(await open(ours), await open(theirs));
});

test('files land where torch-workflow-archiver puts them', async () => {
  const [cwd, ours, theirs] = [sources(), folderWith(), folderWith()];
  const flags = [
    '--workflow-name',
    'w',
    '--spec-file',
    'conf/model.yaml',
    '--extra-files',
    'one.txt,deep/er/two.txt',
  ];
  await outputOf(
    join(PYTHON_BIN, 'torch-workflow-archiver'),
    [...flags, '--handler', 'code/handler.py', '--export-path', theirs],
    { cwd },
  );
  await pack(['--workflow', ...flags, '--handler', 'code/handler.ts', '--export-path', ours], {
    cwd,
  });
  const open = (store) => opened(join(store, 'w.war'), 'WAR-INF/MANIFEST.json');
  expectSameLayout(await open(ours), await open(theirs));
});

const DIGITS = join(ROOT, 'examples/digits');
const FORMATS = ['default', 'zip-store', 'tgz', 'no-archive'];

test('every format serves on stock TorchServe, with the worker found on PATH', async () => {
  const [store, bin] = [folderWith(), folderWith()];
  symlinkSync(CLI, join(bin, 'torchserve-node'));
  for (const format of FORMATS)
    await pack([
      DIGITS,
      '--model-name',
      format,
      '--archive-format',
      format,
      '--export-path',
      store,
    ]);
  const server = await startStock(store, {
    env: { TORCHSERVE_NODE: '', PATH: `${bin}:${process.env.PATH}` },
  });
  for (const format of FORMATS) {
    expect(
      await outputOf('curl', [
        '-s',
        `${server.inference}/predictions/${format}`,
        '-T',
        join(DIGITS, 'sample.png'),
      ]),
    ).toContain('"digit": 7');
  }
  await server.stop();
});

test("without the worker, the model's log says how to install it", async () => {
  const store = dirname(await pack([DIGITS, '--export-path', folderWith()]));
  const server = await startStock(store, {
    env: { TORCHSERVE_NODE: join(store, 'absent') },
    waitsForWorkers: false,
  });
  await expect
    .poll(server.modelLog, { timeout: 20_000 })
    .toMatch(/runs on torchserve-node, and .*absent.* could not be started.*npm install -g/);
  await server.stop();
});
