import {
  chmodSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { extractModel } from '../../../src/tools/models/archive/extract.js';
import { cli, pack } from '../../support/command.js';
import { fixture, folderWith, ROOT } from '../../support/files.js';
import { json, rest, serve } from '../../support/worker.js';

const BASE = `import { BaseHandler } from 'torchserve-node'; export default class extends BaseHandler {}`;
const model = (name) => ({ copy: fixture(`models/${name}`) });
const unpack = (archive) => extractModel(archive, folderWith());
const listing = (dir) => readdirSync(dir, { recursive: true }).sort();
const manifestOf = (dir) => JSON.parse(readFileSync(join(dir, 'MAR-INF/MANIFEST.json'), 'utf8'));

test.each(['default', 'zip-store', 'tgz', 'no-archive'])(
  'a model with external data, packed as %s, serves',
  async (format) => {
    const cwd = folderWith({ weights: model('affine-external'), 'src/h.ts': BASE });
    const path = await pack(
      [
        '--model-name',
        'm',
        '-v',
        '2',
        '--serialized-file',
        'weights/model.onnx',
        '--handler',
        'src/h.ts',
        '--archive-format',
        format,
      ],
      { cwd },
    );
    const dir = format === 'no-archive' ? path : await unpack(path);
    expect(listing(dir)).toEqual([
      'MAR-INF',
      'MAR-INF/MANIFEST.json',
      'h.mjs',
      'model.onnx',
      'sitecustomize.py',
      'weights.dat',
    ]);
    expect(manifestOf(dir)).toMatchObject({
      runtime: 'python',
      model: { modelName: 'm', modelVersion: '2', handler: 'h.mjs' },
    });
    expect(json(await (await serve(dir)).one(rest([1, 1])))).toEqual([4, 6]);
  },
);

test('the handler is bundled with its imports, and holds no path of the machine that packed it', async () => {
  const cwd = folderWith({
    'app/handler.ts': `import { defineHandler } from 'torchserve-node'; import { z } from 'zod'; import { shout } from '../lib/shout.js';
      export const other = defineHandler({ input: z.string(), inference: (batch) => batch.map(shout) });`,
    'lib/shout.ts': 'export const shout = (text: string) => text.toUpperCase();',
  });
  symlinkSync(join(ROOT, 'node_modules'), join(cwd, 'node_modules'));
  const dir = await unpack(
    await pack(['--model-name', 'm', '--handler', 'app/handler.ts:other'], { cwd }),
  );
  expect(String((await (await serve(dir)).one(rest('hi'))).body)).toBe('HI');
  expect(readFileSync(join(dir, 'handler.mjs'), 'utf8')).not.toContain(cwd);
});

test('a folder is packed without its secrets, packages and earlier archives, and its archive can be packed again', async () => {
  const cwd = folderWith({
    m: model('affine'),
    'm/handler.ts': BASE,
    'm/model-config.yaml': 'batchSize: 2',
    'm/data/a.txt': '',
    'm/.env': '',
    'm/node_modules/a/b.js': '',
    'm/old.mar': '',
    'm/key_file.json': '',
    'm/logs/ts_log.log': '',
    'm/unpacked/MAR-INF/MANIFEST.json': '',
  });
  const first = await pack(['m'], { cwd });
  const second = await unpack(await pack([first, '--model-name', 'again'], { cwd }));
  expect(listing(second)).toEqual([
    'MAR-INF',
    'MAR-INF/MANIFEST.json',
    'data',
    'data/a.txt',
    'handler.mjs',
    'model-config.yaml',
    'model.onnx',
    'sitecustomize.py',
  ]);
  expect(manifestOf(second).model).toEqual({
    modelName: 'again',
    modelVersion: '1.0',
    handler: 'handler.mjs',
    serializedFile: 'model.onnx',
    configFile: 'model-config.yaml',
  });
});

test.each([
  ['encoder', 'feature_extraction', 'tokenizer.json'],
  ['classifier', 'image_classifier', 'model.onnx'],
  ['generator', 'text_generation', 'config.json'],
  ['affine-external', 'base_handler', 'weights.dat'],
])(
  'a bare %s file gets the built-in that fits, and only the files that go with it',
  async (name, handler, needed) => {
    const cwd = folderWith({ [name]: model(name), [`${name}/unrelated.txt`]: '' });
    const dir = await unpack(await pack([`${name}/model.onnx`], { cwd }));
    expect(manifestOf(dir).model).toMatchObject({ modelName: name, handler });
    expect(listing(dir)).toContain(needed);
    expect(listing(dir)).not.toContain('unrelated.txt');
  },
);

test.each([
  ['holds only a comment', '# nothing', '{}\n'],
  ['is UTF-16', Buffer.from('\ufeffbatchSize: 2', 'utf16le'), 'batchSize: 2'],
])('a config that %s is packed as one that the frontend can read', async (_, config, packed) => {
  const cwd = folderWith({ m: model('affine'), 'm/model-config.yaml': config });
  expect(
    readFileSync(join(await unpack(await pack(['m'], { cwd })), 'model-config.yaml'), 'utf8'),
  ).toBe(packed);
});

test('a packed model takes another handler, even one that starts with a hashbang', async () => {
  const cwd = folderWith({
    m: model('affine'),
    'm/handler.ts': BASE,
    'new/handler.ts': `#!/usr/bin/env node\nexport const handle = (data) => data?.map(() => 'new')`,
  });
  const dir = await unpack(
    await pack([await pack(['m'], { cwd }), '--model-name', 'n', '--handler', 'new/handler.ts'], {
      cwd,
    }),
  );
  expect(String((await (await serve(dir)).one(rest(''))).body)).toBe('new');
});

test.each(['default', 'tgz'])(
  'packing the same files twice as %s gives the same bytes, at any time and place',
  async (format) => {
    const packed = async (seconds, mode, TZ) => {
      const cwd = folderWith({ m: model('affine'), 'm/handler.ts': BASE });
      utimesSync(join(cwd, 'm/model.onnx'), seconds, seconds);
      chmodSync(join(cwd, 'm/model.onnx'), mode);
      return readFileSync(
        await pack(['m', '--archive-format', format], { cwd, env: { TZ } }),
      ).toString('hex');
    };
    expect(await packed(1e9, 0o600, 'Asia/Tokyo')).toBe(await packed(1.5e9, 0o755, 'UTC'));
  },
);

const truncated = readFileSync(fixture('models/encoder/model.onnx')).subarray(0, 9000);

test.each([
  [['--handler', 'h.py'], /h.py is a Python handler\. Port it.*torch-model-archiver/],
  [['--handler', 'h.ts', '--serialized-file', 'w.pt'], /w.pt holds PyTorch weights.*Export/],
  [['--handler', 'h.ts', '--model-file', 'h.py'], /PyTorch model class/],
  [['--handler', 'h.ts', '-r', 'a/x.txt'], /Python packages/],
  [
    ['--handler', 'h.ts', '--extra-files', 'a/x.txt,b'],
    /Two files would both be named x.txt: .*a\/x.txt and .*b\/x.txt/,
  ],
  [
    ['--handler', 'h.ts', '--extra-files', 'sitecustomize.py'],
    /Two files would both be named sitecustomize.py/,
  ],
  [['--handler', 'h.ts', '--extra-files', 'absent.txt'], /absent.txt does not exist/],
  [
    ['--handler', 'h.ts', '--serialized-file', 'cut.onnx'],
    /cut.onnx is not a usable ONNX model: it is cut short/,
  ],
  [['--handler', 'h.ts', '--serialized-file', 'lonely.onnx'], /keeps its weights in weights.dat/],
  [['--handler', 'h.ts', '-c', 'bad.yaml'], /node.thread is not a setting/],
  [['--handler', 'h.ts', '--export-path', 'absent'], /not a folder/],
  [['--handler', 'h.ts', '--model-name', '../m'], /must start with a letter/],
  [['--handler', 'broken.ts'], /Missing import in broken.ts/],
  [['--handler', 'elsewhere/h.ts'], /neither a TypeScript or JavaScript file nor a built-in/],
  [['--handler', 'image_classifier'], /needs an ONNX model/],
  [['--handler', 'fill_mask', '--serialized-file', 'affine/model.onnx'], /needs a tokenizer.json/],
  [['--handler', 'h.ts:nope'], /no export named "nope"/],
  [['python'], /handler.py is a Python handler/],
  [['python', '--handler', 'typo/other.ts'], /neither a TypeScript/],
])('%j is refused with its cause, and the earlier archive is kept', async (args, message) => {
  const cwd = folderWith({
    ...Object.fromEntries(
      ['h.py', 'w.pt', 'a/x.txt', 'b/x.txt', 'sitecustomize.py'].map((name) => [name, name]),
    ),
    'h.ts': BASE,
    'broken.ts': `import 'nowhere'`,
    'bad.yaml': 'node: {thread: 1}',
    'cut.onnx': truncated,
    'lonely.onnx': model('affine-external/model.onnx'),
    affine: model('affine'),
    python: model('affine'),
    'python/handler.py': '',
    'python/other.ts': BASE,
    'm.mar': 'earlier',
  });
  const before = listing(cwd);
  const result = await cli(['pack', '--model-name', 'm', '--force', ...args], { cwd });
  expect(result).toMatchObject({ code: 1, stdout: '', stderr: expect.stringMatching(message) });
  expect(result.stderr).not.toMatch(/\n +at /);
  expect([listing(cwd), readFileSync(join(cwd, 'm.mar'), 'utf8')]).toEqual([before, 'earlier']);
});

test.runIf(process.platform === 'linux')(
  'a file that fails while it is read leaves no partial archive',
  async () => {
    const cwd = folderWith({ 'h.ts': BASE });
    // It claims to be empty, and is not.
    const result = await cli(
      ['pack', '--model-name', 'm', '--handler', 'h.ts', '--extra-files', '/proc/version'],
      { cwd },
    );
    expect([result.code, listing(cwd)]).toEqual([1, ['h.ts']]);
  },
);

test('it replaces an archive only when forced, and never the folder that it is packing', async () => {
  const cwd = folderWith({ m: model('classifier') });
  await pack(['m'], { cwd });
  expect(await cli(['pack', 'm'], { cwd })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('--force'),
  });
  expect(await cli(['pack', 'm', '-f'], { cwd })).toMatchObject({
    code: 0,
    stdout: `${cwd}/m.mar\n`,
  });
  expect(
    (await cli(['pack', 'm', '-f', '--archive-format', 'no-archive'], { cwd })).stderr,
  ).toContain('which is being packed');
  mkdirSync(join(cwd, 'notes'));
  writeFileSync(join(cwd, 'notes/a'), '');
  expect(
    (
      await cli(['pack', 'm', '-f', '--archive-format', 'no-archive', '--model-name', 'notes'], {
        cwd,
      })
    ).stderr,
  ).toContain('not a packed model');
});

test.each([[['pack']], [['pack', '--nope']], [['pack', '--workflow']], [['dev']], [['nope']]])(
  '%j is wrong usage',
  async (args) => {
    expect((await cli(args)).code).toBe(2);
  },
);

test('a workflow with function nodes needs a handler', async () => {
  const cwd = folderWith({ 'w.yaml': 'models: {m: {url: m.mar}}\ndag: {before: [m], m: [after]}' });
  expect(
    (await cli(['pack', '--workflow', '--workflow-name', 'w', '--spec-file', 'w.yaml'], { cwd }))
      .stderr,
  ).toContain('function nodes before, after');
});

test.each([
  ['continuousBatching: true\n', true],
  ['continuousBatching: true\nminWorkers: 2\n', true],
  ['continuousBatching: true\nminWorkers: 1\n', false],
])('whether %j is warned of as stalling TorchServe is %s', async (config, warns) => {
  const cwd = folderWith({ 'm/handler.ts': BASE, 'm/model-config.yaml': config });
  const { code, stderr } = await cli(['pack', 'm'], { cwd });
  expect([code, stderr.includes('TorchServe stalls')]).toEqual([0, warns]);
});
