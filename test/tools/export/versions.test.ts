// Writing versioned bundles, from models that are ONNX already. test/real-models converts one.

import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync, rmSync, statSync, symlinkSync } from 'node:fs';
import { basename, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { unzip } from '../../../src/tools/models/archive/extract.js';
import { tryClaim } from '../../../src/formats/files/claim.js';
import { cli, outputOf } from '../../support/command.js';
import { CLI, fixture, folderWith, ROOT } from '../../support/files.js';
import { addVersion, classifier } from '../../support/versions.js';

const AFFINE = fixture('models/affine');
const INTO = ['--out', 'out', '--project', 'shop', '--name', 'm'];
const filesIn = (dir) =>
  readdirSync(dir, { recursive: true, encoding: 'utf8' })
    .filter((name) => statSync(join(dir, name)).isFile())
    .sort();
const jsonAt = (...path) => JSON.parse(readFileSync(join(...path), 'utf8'));

test("the docs' example works", async () => {
  const [, script] = /```sh\n(.*?)```/s.exec(
    readFileSync(join(ROOT, 'docs/reference/bundles.md'), 'utf8'),
  );
  const cwd = folderWith({ 'examples/digits': { copy: join(ROOT, 'examples/digits') } });
  const command = `tsn() { "${process.execPath}" "${CLI}" "$@"; }`;
  const lines = `${command}\n${script.replaceAll('torchserve-node', 'tsn')}`;
  expect(await outputOf('sh', ['-ec', lines], { cwd })).toContain('"digit": 7');
  expect(readdirSync(join(cwd, 'models/post/digits'))).toEqual(['1', '2.zip']);
});

test('the version is the highest number, of a folder or a zip, plus one', async () => {
  const out = folderWith({ 'shop/m/README.md': '', 'shop/m/v99/notes.txt': '' });
  const written = [];
  for (const flags of [[], ['--model-version', '9'], ['--zip'], []])
    written.push(await addVersion(AFFINE, out, flags));
  expect(written).toEqual(['1', '9', '10.zip', '11'].map((name) => join(out, 'shop/m', name)));
  expect(jsonAt(written[3], 'MAR-INF/MANIFEST.json').model).toMatchObject({
    modelName: 'm',
    modelVersion: '11',
  });
});

test("model.assets has mead-baseline's keys", async () => {
  const source = classifier();
  const dir = await addVersion(source, folderWith(), [], { env: { SOURCE_DATE_EPOCH: '86461' } });
  expect(jsonAt(dir, 'model.assets')).toEqual({
    inputs: ['input_ids', 'attention_mask', 'token_type_ids'],
    outputs: ['logits'],
    signature_name: 'predict_text',
    lengths_key: 'attention_mask',
    metadata: {
      exported_model: basename(source),
      exported_time: '1970-01-02 00:01:01.000000',
      return_labels: true,
      preproc: 'server',
    },
  });
});

test('--remote gives the server the model, and the client the rest; a zip holds the same', async () => {
  const [source, out, unzipped] = [classifier(), folderWith(), folderWith()];
  const dir = await addVersion(source, out, ['--remote']);
  await unzip(await addVersion(source, out, ['--remote', '--zip']), unzipped);
  expect(filesIn(dir)).toEqual([
    'client/MAR-INF/MANIFEST.json',
    'client/config.json',
    'client/model.assets',
    'client/tokenizer.json',
    'server/MAR-INF/MANIFEST.json',
    'server/model.onnx',
    'server/sitecustomize.py',
  ]);
  expect(filesIn(unzipped)).toEqual(filesIn(dir));
  expect(jsonAt(dir, 'client/model.assets').metadata).toMatchObject({
    return_labels: false,
    preproc: 'client',
  });
});

test('with SOURCE_DATE_EPOCH, the same source gives the same zip', async () => {
  const env = { SOURCE_DATE_EPOCH: '1' };
  const zipped = async () =>
    readFileSync(await addVersion(AFFINE, folderWith(), ['--zip'], { env }));
  expect(await zipped()).toEqual(await zipped());
});

test('a version needs nothing outside itself, and holds no secret or earlier version', async () => {
  const root = folderWith({
    'word.ts': `export const word = 'outside';`,
    'model/handler.ts': `import { word } from '../word.js'; export const handle = (data) => data && [word];`,
    'model/.env': 'TOKEN=1',
    'model/tables/1.zip': 'its own data',
  });
  const source = join(root, 'model');
  symlinkSync(join(AFFINE, 'model.onnx'), join(source, 'model.onnx'));
  for (const flags of [[], ['--zip'], ['--remote']])
    await addVersion(source, join(source, 'out'), flags);
  const moved = folderWith({ '.': { copy: await addVersion(source, join(source, 'out')) } });
  rmSync(root, { recursive: true });
  expect(filesIn(moved)).toEqual([
    'MAR-INF/MANIFEST.json',
    'handler.mjs',
    'model.assets',
    'model.onnx',
    'sitecustomize.py',
    'tables/1.zip',
  ]);
  expect((await cli(['predict', moved, join(moved, 'model.assets')])).stdout).toBe('outside');
});

test.each([
  ['3/model.assets', []],
  ['3/model.assets', ['--zip']],
  ['3.zip', []],
  ['003/half-copied', []],
])('version 3 is not written over %s, with %j', async (file, flags) => {
  const cwd = folderWith({ [`out/shop/m/${file}`]: 'first' });
  expect(
    await cli(['export', AFFINE, ...INTO, '--model-version', '3', ...flags], { cwd }),
  ).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/already exists, and a version is never overwritten/),
  });
  expect(filesIn(cwd)).toEqual([`out/shop/m/${file}`]);
  expect(readFileSync(join(cwd, 'out/shop/m', file), 'utf8')).toBe('first');
});

const RACERS = [[], ['--zip'], ['--remote'], ['--zip']];

test('exports that race get a number each', async () => {
  const out = folderWith();
  await Promise.all(RACERS.map((flags) => addVersion(AFFINE, out, flags)));
  expect(readdirSync(join(out, 'shop/m')).map((name) => parseInt(name))).toEqual([1, 2, 3, 4]);
});

test('of exports that race for one number, one wins', async () => {
  const cwd = folderWith();
  const results = await Promise.all(
    RACERS.map((flags) =>
      cli(['export', AFFINE, ...INTO, '--model-version', '5', ...flags], { cwd }),
    ),
  );
  expect(results.map(({ code }) => code).sort()).toEqual([0, 1, 1, 1]);
  expect(readdirSync(join(cwd, 'out/shop/m'))).toHaveLength(1);
});

/** Stops an export while it writes version 2. */
async function interrupted(signal) {
  const cwd = folderWith({ model: { copy: AFFINE }, 'model/large': randomBytes(2 ** 26) });
  await addVersion(AFFINE, join(cwd, 'out'));
  const child = spawn(process.execPath, [CLI, 'export', 'model', ...INTO, '--zip'], { cwd });
  const exit = once(child, 'exit');
  while (child.exitCode === null && !existsSync(join(cwd, 'out/shop/m/.writing-2'))) await sleep(2);
  child.kill(signal);
  await exit;
  return cwd;
}

test('an export that is stopped leaves nothing', async () => {
  expect(readdirSync(join(await interrupted('SIGINT'), 'out/shop/m'))).toEqual(['1']);
});

test('what a killed export leaves is never served, and does not block the next', async () => {
  const cwd = await interrupted('SIGKILL');
  expect((await cli(['pack', 'out/shop/m'], { cwd })).stderr).toContain('Using version 1 ');
  expect((await cli(['export', AFFINE, ...INTO], { cwd })).stderr).not.toContain('warning');
  expect(readdirSync(join(cwd, 'out/shop/m'))).toEqual(['1', '2']);
});

test("a killed export's claim goes, whichever number is written next", async () => {
  const cwd = await interrupted('SIGKILL');
  await addVersion(AFFINE, join(cwd, 'out'), ['--model-version', '7']);
  expect(readdirSync(join(cwd, 'out/shop/m'))).toEqual(['1', '7']);
});

test('a number that a running process holds is refused, or skipped', async () => {
  const cwd = folderWith({ 'out/shop/m/1/model.assets': '' });
  onTestFinished(tryClaim(join(cwd, 'out/shop/m/.writing-2')).release);
  const again = (...flags) => cli(['export', AFFINE, ...INTO, ...flags], { cwd });
  expect((await again('--model-version', '2')).stderr).toMatch(/error: .*remove .*\.writing-2/);
  expect(await again()).toMatchObject({
    stdout: expect.stringContaining('shop/m/3,'),
    stderr: expect.stringMatching(/warning: .*remove .*\.writing-2/),
  });
});

test.each([
  [['affine', '--project', '..'], 2, /letter or digit/],
  [['affine', '--project', '/tmp'], 2, /letter or digit/],
  [['affine', '--name', 'a/../../..'], 2, /letter or digit/],
  [['affine', '--name', ''], 2, /letter or digit/],
  [['affine', '--model-version', '../1'], 2, /whole number/],
  [['affine', '--model-version', '1.0'], 2, /whole number/],
  [['affine', '--quantize', 'int8'], 1, /is ONNX already/],
  [['affine', '--out', 'weights.pt'], 1, /weights.pt is a file/],
  [['affine', '--out', '.', '--project', 'plain', '--name', 'model'], 1, /is a model itself/],
  [['text', '--task', 'question-answering'], 1, /are for text_classifier, not question_answering/],
  [['text/model.onnx', '--handler', 'absent.ts'], 1, /The handler absent.ts is neither/],
  [['pair'], 1, /holds a.onnx, b.onnx. Name the file/],
  [['pair', '--handler', 'base_handler'], 1, /Call the main one model.onnx/],
  [['project'], 1, /Name one of the bundles in that folder: .*project\/old/],
  [['cut.onnx'], 1, /is not a usable ONNX model/],
  [['weights.pt'], 1, /Give an --input-shape/],
])('a bundle of %j is refused, and nothing is written', async (args, code, message) => {
  const cwd = folderWith({
    affine: { copy: AFFINE },
    'plain/model': { copy: AFFINE },
    text: { copy: classifier() },
    'pair/a.onnx': { copy: join(AFFINE, 'model.onnx') },
    'pair/b.onnx': { copy: join(AFFINE, 'model.onnx') },
    'project/old/1/model.assets': '',
    'cut.onnx': readFileSync(join(AFFINE, 'model.onnx')).subarray(0, 50),
    'weights.pt': '',
  });
  const before = readdirSync(cwd, { recursive: true });
  expect(await cli(['export', ...INTO, ...args], { cwd })).toMatchObject({
    code,
    stderr: expect.stringMatching(message),
  });
  expect(readdirSync(cwd, { recursive: true })).toEqual(before);
});
