import { expect, test } from 'vitest';
import { folderWith, modelDir } from '../../support/files.js';
import { json, rest, serve, startWorker } from '../../support/worker.js';

const FUNCTION = `(data) => data?.map(() => 'ok')`;
const CLASS = `{ initialize() { this.text = 'ok'; } async handle(data) { return data.map(() => this.text); } }`;

test.each([
  [
    'a TypeScript function',
    'h.ts',
    { 'h.ts': `enum E { A } export const handle: Function = ${FUNCTION}` },
  ],
  ['a name without its extension', 'h', { 'h.mts': `export const handle = ${FUNCTION}` }],
  [
    'a folder that does not exist',
    'old/place/h.js',
    { 'h.js': `export const handle = ${FUNCTION}` },
  ],
  [
    'a folder that exists',
    'sub/h.js',
    { 'sub/h.js': `export const handle = ${FUNCTION}`, 'h.js': 'throw 1' },
  ],
  ['a named export', 'h.mjs:other', { 'h.mjs': `export const handle = 1, other = ${FUNCTION}` }],
  [
    'a default export after a top-level await',
    'h.mjs',
    { 'h.mjs': `await 0; export default ${FUNCTION}` },
  ],
  ['a named class', 'h.ts:B', { 'h.ts': `export class A {} export class B ${CLASS}` }],
  [
    'the only class that is not ours',
    'h.ts',
    {
      'h.ts': `export * from 'torchserve-node'; export class Bad extends Error {} export class Mine ${CLASS}`,
    },
  ],
  ['CommonJS exports', 'h.cjs', { 'h.cjs': `require('node:fs'); exports.handle = ${FUNCTION}` }],
  ['a CommonJS class', 'h.js', { 'h.js': `module.exports = class ${CLASS}` }],
  [
    'a class among CommonJS exports',
    'h.js',
    { 'h.js': `module.exports = { Mine: class ${CLASS}, other: 1 }` },
  ],
  [
    'a CommonJS subclass of BaseHandler',
    'h.cjs',
    { 'h.cjs': `module.exports = class extends require('torchserve-node').BaseHandler ${CLASS}` },
  ],
  [
    'a file named like a built-in',
    'image_classifier',
    { 'image_classifier.ts': `export const handle = ${FUNCTION}` },
  ],
  [
    'imports of files and packages, with paths relative to the handler',
    'h.ts',
    {
      'h.ts': `import { a } from './lib/a.js'; import b from 'dep'; export const handle = (data) => data?.map(() => a + b)`,
      'lib/a.ts': `import { readFileSync } from 'fs'; export const a = readFileSync(new URL('o.txt', import.meta.url), 'utf8')`,
      'node_modules/dep/index.js': `module.exports = require('fs').readFileSync(__dirname + '/k.txt', 'utf8')`,
      'o.txt': 'o',
      'k.txt': 'k',
    },
  ],
])('it loads %s, without a manifest', async (_, handler, files) => {
  const worker = await serve(folderWith(files), { handler });
  expect(String((await worker.one(rest('x'))).body)).toBe('ok');
});

test('a function is called once with null, and the context holds the manifest and the config', async () => {
  const handler = `const calls = [];
    export function handle(data, context) {
      calls.push(data);
      return [{ calls, name: context.modelName, manifest: context.manifest.model.handler, config: context.modelYamlConfig, properties: context.systemProperties }];
    }`;
  const config = '\ufeffbase: &base {y: yes, size: 1}\r\nhandler: {<<: *base, size: 2}\r\n';
  const dir = modelDir({ config, files: { 'handler.ts': handler } });
  const worker = await serve(dir, { gpuId: 1, batchSize: 4, limitMaxImagePixels: false });
  expect(json(await worker.one(rest('x')))).toMatchObject({
    calls: [null, [{ body: 'x' }]],
    name: 'model',
    manifest: 'handler.ts',
    config: { handler: { y: true, size: 2 } },
    properties: {
      modelDir: dir,
      model_dir: dir,
      gpuId: 1,
      batchSize: 4,
      limitMaxImagePixels: false,
    },
  });
});

const withSource = (source, handler = 'h.ts') => ({ handler, files: { 'h.ts': source } });
const valid = withSource(`export const handle = ${FUNCTION}`);

test.each([
  ['a malformed name', withSource('', 'h.ts:a:b'), /^Malformed handler name "h.ts:a:b"/],
  ['a missing file', withSource('', 'other.ts'), /^Handler file not found: .* no "other.ts"/],
  ['a Python handler', { handler: 'h', files: { 'h.py': '' } }, /"h" is written in Python/],
  ['a syntax error', withSource('\nexport const = 1'), /^Syntax error in h.ts:2:14/],
  ['a missing import', withSource(`import 'nowhere'`), /^Missing import in h.ts:1:8: .*"nowhere"/],
  [
    'a name that we do not export',
    withSource(`import { nope } from 'torchserve-node'; nope()`),
    /^Missing import .*"nope"/,
  ],
  [
    'a subpath that we do not have',
    withSource(`import 'torchserve-node/nope'`),
    /^Missing import .*does not exist/,
  ],
  [
    'a broken file named like a built-in',
    { handler: 'image_classifier', files: { 'image_classifier.ts': `import 'nowhere'` } },
    /^Missing import/,
  ],
  [
    'a throw during import',
    withSource(`throw new Error('early')`),
    /^h.ts threw while it was imported: early/,
  ],
  [
    'a missing export',
    withSource('export const a = 1', 'h.ts:b'),
    /^h.ts has no export named "b". It exports a./,
  ],
  [
    'an export that is no handler',
    withSource('export const handle = 1'),
    /is not a function or a class/,
  ],
  ['no class', withSource('export const a = 1'), /exports no handle function and no class/],
  [
    'several classes',
    withSource('export class A {} export class B {}'),
    /several classes \(A, B\)/,
  ],
  [
    'a class without handle',
    withSource('export class A { initialize() {} }'),
    /class A in h.ts has no handle\(/,
  ],
  [
    'a class without initialize',
    withSource('export class A { handle() {} }'),
    /class A in h.ts has no initialize\(/,
  ],
  [
    'a throw in initialize',
    withSource(`export function handle() { throw new Error('no weights') }`),
    /^no weights$/,
  ],
  [
    'a bundle from a later release',
    { handler: 'h.mjs', files: { 'h.mjs': '// torchserve-node bundle {"version":99}' } },
    /Upgrade torchserve-node/,
  ],
  ['a broken manifest', { files: { 'MAR-INF/MANIFEST.json': '{' } }, /MANIFEST.json as JSON/],
  ['broken YAML', { ...valid, config: 'a: [' }, /Cannot use the model config .*config.yaml/],
  [
    'an unknown setting',
    { ...valid, config: { node: { thread: 1 } } },
    /node.thread is not a setting/,
  ],
  [
    'a setting of the wrong type',
    { ...valid, config: { node: { threads: '2' } } },
    /node.threads must be a whole number/,
  ],
])('%s fails the load, in the reply and in the log', async (_, model, message) => {
  const worker = await startWorker(modelDir(model));
  expect(worker.loaded).toMatchObject({ code: 500, message: expect.stringMatching(message) });
  expect(await worker.process.exited).toBe(1);
  expect(worker.log()).toContain(worker.loaded.message.split('\n')[0]);
});

test('running out of memory at load is a 507', async () => {
  const worker = await startWorker(modelDir(withSource('new ArrayBuffer(2 ** 50)')));
  expect(worker.loaded).toMatchObject({ code: 507, message: 'System out of memory' });
});

test('an unknown envelope fails the load', async () => {
  expect((await startWorker(modelDir(valid), { envelope: 'soap' })).loaded.message).toMatch(
    /Unknown envelope "soap"/,
  );
});
