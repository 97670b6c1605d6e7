// A versioned bundle as a MODEL.

import { cpSync, mkdirSync, readFileSync, rmSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { loadModel } from '../../../../src/tools/testing/index.js';
import { cli, pack, postJson, startDev } from '../../../support/command.js';
import { fixture, folderWith } from '../../../support/files.js';
import { addVersion, CLASSIFIED, classifier, saying } from '../../../support/versions.js';

const predict = (model, request = {}) =>
  cli(['predict', model, join(folderWith({ 'in.json': JSON.stringify(request) }), 'in.json')]);

describe.each([[[]], [['--zip']], [['--remote']], [['--remote', '--zip']]])(
  'a bundle with %j',
  (flags) => {
    test('answers as its source does, through a worker and in memory, and passes check', async () => {
      const [source, out] = [classifier(), folderWith()];
      const { request, answer } = CLASSIFIED;
      const version = await addVersion(source, out, flags);
      const { stdout } = await predict(version, request);
      expect(JSON.parse(stdout)).toEqual(answer);
      expect(stdout).toBe((await predict(source, request)).stdout);

      const bundle = join(out, 'shop/m');
      expect((await (await loadModel(bundle)).predict(request)).json()).toEqual(answer);
      expect(await cli(['check', bundle])).toMatchObject({ code: 0 });
    });
  },
);

test('external data stays with the model, whole or as the server alone', async () => {
  const source = fixture('models/affine-external/model.onnx');
  const version = await addVersion(source, folderWith(), ['--remote']);
  const server = folderWith({ '.': { copy: join(version, 'server') } });
  for (const model of [version, join(version, 'client'), server])
    expect(JSON.parse((await predict(model, { x: [[1, 1]] })).stdout)).toEqual({ y: [[4, 6]] });
});

test("a text model's server takes tensors", async () => {
  const version = await addVersion(classifier(), folderWith(), ['--remote']);
  const request = { input_ids: [[2, 3]], attention_mask: [[1, 1]], token_type_ids: [[0, 0]] };
  const { logits } = JSON.parse((await predict(join(version, 'server'), request)).stdout);
  expect(logits).toEqual([Array(3).fill(expect.any(Number))]);
});

test('the latest version is the highest number, and an earlier one can be named', async () => {
  const out = folderWith();
  await addVersion(saying('ten'), out, ['--model-version', '10', '--zip']);
  const nine = await addVersion(saying('nine'), out, ['--model-version', '9']);
  const bundle = join(out, 'shop/m');
  expect((await predict(bundle)).stdout).toBe('ten 10');
  expect((await predict(nine)).stdout).toBe('nine 9');

  cpSync(nine, join(bundle, '11'), { recursive: true });
  expect((await predict(bundle)).stdout).toBe('nine 11');
  expect((await predict(await pack([bundle, '--export-path', out]))).stdout).toBe('nine 11');
  expect((await predict(await addVersion(join(bundle, '10.zip'), out))).stdout).toBe('ten 12');
  expect((await predict(await addVersion(bundle, out, [], { name: 'copy' }))).stdout).toBe('ten 1');
});

test('dev --watch moves to a new version', async () => {
  const out = folderWith();
  await addVersion(saying('old'), out);
  const { url } = await startDev([join(out, 'shop/m'), '--watch']);
  const call = async () => (await postJson(`${url}/predictions/m`, {})).text();
  expect(await call()).toBe('old 1');
  await addVersion(saying('split'), out, ['--remote']);
  await expect.poll(call, { timeout: 20_000 }).toBe('split 2');
  await addVersion(saying('zipped'), out, ['--zip']);
  await expect.poll(call, { timeout: 20_000 }).toBe('zipped 3');
});

test.each([
  [
    'is empty',
    [],
    (path) => mkdirSync(join(path, '../3')),
    /3, the latest version in .* has no model.assets/,
  ],
  ['is cut short', ['--zip'], (path) => truncateSync(path, 200), /Cannot unpack .*2\.zip/],
  [
    'has lost its server',
    ['--remote'],
    (path) => rmSync(join(path, 'server'), { recursive: true }),
    /m\/2 is incomplete: it has no model.onnx/,
  ],
])('no earlier version stands in for one that %s', async (_, flags, damage, message) => {
  const out = folderWith();
  await addVersion(saying('old'), out);
  damage(await addVersion(saying('new'), out, flags));
  expect(await predict(join(out, 'shop/m'))).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(message),
  });
});

test("a project's folder is answered with its bundles", async () => {
  const out = folderWith();
  await addVersion(saying('one'), out);
  expect((await predict(join(out, 'shop'))).stderr).toContain(`that folder: ${out}/shop/m`);
});

test("a model's own numbered files are not versions", async () => {
  const model = folderWith({ '.': { copy: saying('plain') }, '1.zip': 'data', '2/a.txt': 'more' });
  expect((await predict(model)).stdout).toBe('plain 1.0');
  const packed = await pack([
    model,
    '--archive-format',
    'no-archive',
    '--export-path',
    folderWith(),
  ]);
  expect(readFileSync(join(packed, '1.zip'), 'utf8')).toBe('data');
});

test('a numbered zip of data is no version, in a folder that only --handler makes a model', async () => {
  const dir = folderWith({ '2024.zip': 'data', 'in.json': '{}' });
  const handler = join(saying('plain'), 'handler.ts');
  const args = ['predict', dir, join(dir, 'in.json'), '--handler', handler];
  expect((await cli(args)).stdout).toBe('plain 1.0');
});

test('an only version that is cut short is named', async () => {
  const out = folderWith();
  truncateSync(await addVersion(saying('one'), out, ['--zip']), 200);
  expect((await predict(join(out, 'shop/m'))).stderr).toMatch(/If 1.zip is .* cut short/);
});

test('a model that keeps its checkpoint beside its ONNX file keeps its handler', async () => {
  const files = { 'config.json': '{}', 'model.safetensors': '' };
  const [source, out] = [folderWith({ '.': { copy: saying('own') }, ...files }), folderWith()];
  const zipped = await addVersion(source, out, ['--zip']);
  expect((await predict(zipped)).stdout).toBe('own 1');
  expect((await predict(await addVersion(zipped, out))).stdout).toBe('own 2');
});

test.each([
  ['all', /share a name: .*other\/m, .*shop\/m/],
  ['shop', /Name one of the bundles in shop: .*shop\/m/],
])('start refuses --models %s, which names no one model', async (models, message) => {
  const out = folderWith();
  await addVersion(saying('one'), out);
  cpSync(join(out, 'shop'), join(out, 'other'), { recursive: true });
  expect(
    await cli(['start', '--model-store', out, '--models', models], { cwd: folderWith() }),
  ).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(message),
  });
});
