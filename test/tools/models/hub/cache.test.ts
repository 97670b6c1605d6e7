// What is kept of a hub model, and what is served without the hub.

import { createHash } from 'node:crypto';
import { mkdirSync, readlinkSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { scanCacheDir } from '@huggingface/hub';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { locateModel } from '../../../../src/tools/models/locate.js';
import { cli, outputOf, pack, run } from '../../../support/command.js';
import { folderWith } from '../../../support/files.js';
import { filesIn, mockHub } from '../../../support/hub.js';
import { AFFINE, ANSWER, expectAnswer, expectRefusal, scaled } from './affine.js';

const sha256 = (bytes) => createHash('sha256').update(bytes).digest('hex');
const offline = ({ env }) => ({ ...env, HF_HUB_OFFLINE: '1' });
const FILES = { ...scaled(1), 'config.json': '{}' };

/** A cache as Python's huggingface_hub writes it. */
function pythonsCache(commit, files) {
  const blobs = Object.values(files).map((bytes) => [
    `models--org--name/blobs/${sha256(bytes)}`,
    bytes,
  ]);
  const cache = folderWith({ ...Object.fromEntries(blobs), 'models--org--name/refs/main': commit });
  for (const [name, bytes] of Object.entries(files)) {
    const link = join(cache, 'models--org--name/snapshots', commit, name);
    mkdirSync(dirname(link), { recursive: true });
    symlinkSync(
      relative(dirname(link), join(cache, 'models--org--name/blobs', sha256(bytes))),
      link,
    );
  }
  return cache;
}

test('each file that a model needs is fetched once, for predict, pack and export', async () => {
  const hub = await mockHub({
    'org/name': { ...FILES, 'onnx/model_q4.onnx': '', 'README.md': '' },
  });
  await expectAnswer(ANSWER, hub.env);
  const options = { cwd: folderWith(), env: hub.env };
  const archive = await pack(['hf:org/name'], options);
  expect(await cli(['export', 'org/name', '--out', 'out', '--no-verify'], options)).toMatchObject({
    code: 0,
  });
  expect(hub.fetched).toEqual(['onnx/model.onnx', 'onnx/weights.dat', 'config.json']);
  await outputOf('rm', ['-r', hub.cache]);
  for (const model of [archive, join(options.cwd, 'out')]) await expectAnswer(ANSWER, {}, model);
});

test("the cache has Hugging Face's layout", async () => {
  const hub = await mockHub({ 'org/name': FILES });
  await expectAnswer(ANSWER, hub.env);
  expect(await scanCacheDir(hub.cache)).toMatchObject({
    warnings: [],
    repos: [{ id: { name: 'org/name' }, revisions: [{ commitOid: hub.commit(), refs: ['main'] }] }],
  });
  const linkOf = (name) =>
    readlinkSync(join(hub.cache, 'models--org--name/snapshots', hub.commit(), name));
  expect(linkOf('onnx/weights.dat')).toBe(`../../../blobs/${sha256(FILES['onnx/weights.dat'])}`);
  // From `git hash-object`.
  expect(linkOf('config.json')).toBe('../../blobs/9e26dfeeb6e641a33dae4961196235bdb965b21b');
});

test("Python's files are not fetched again, and a handler among them is not obeyed", async () => {
  const files = { ...scaled(1), 'handler.ts': 'export default () => ({ y: [[0, 0]] });' };
  const hub = await mockHub({ 'org/name': files });
  await expectAnswer(ANSWER, { ...hub.env, HF_HUB_CACHE: pythonsCache(hub.commit(), files) });
  expect(hub.fetched).toEqual([]);
});

test('a new commit is served, and only what it changed is fetched', async () => {
  const repositories = { 'org/name': scaled(1) };
  const hub = await mockHub(repositories);
  await expectAnswer(ANSWER, hub.env);
  repositories['org/name'] = scaled(2);
  await expectAnswer([8, 12], hub.env);
  expect(hub.fetched.slice(2)).toEqual(['onnx/weights.dat']);
  await expectAnswer([8, 12], offline(hub));
});

test('commands that start together share a cache', async () => {
  const hub = await mockHub({ 'org/name': FILES });
  await Promise.all([1, 2, 3].map(() => expectAnswer(ANSWER, hub.env)));
});

test("a cached model's external data can be mapped", async () => {
  const hub = await mockHub({ 'org/name': FILES });
  for (const [name, value] of Object.entries<string>(hub.env)) vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
  const { dir } = await locateModel('hf:org/name');
  writeFileSync(join(dir, 'model-config.yaml'), 'node: { mapWeights: true }');
  expect(await expectAnswer(ANSWER, {}, dir)).not.toContain('could not be mapped');
});

describe('without the hub', () => {
  test('HF_HUB_OFFLINE asks it nothing, and serves only what is cached', async () => {
    const hub = await mockHub({ 'org/name': FILES });
    await expectRefusal(/HF_HUB_OFFLINE is set, so org\/name cannot be fetched/, offline(hub));
    expect(hub.requests).toEqual([]);
    await expectAnswer(ANSWER, hub.env);
    hub.requests.length = 0;
    await expectAnswer(ANSWER, offline(hub));
    expect(hub.requests).toEqual([]);
  });

  test('a copy that lacks a config is refused, and an earlier whole one is served', async () => {
    const repositories = { 'org/name': FILES };
    const hub = await mockHub(repositories);
    const fetchInPart = async () => {
      hub.failOnce(/config/, (response) => response.writeHead(403).end());
      await expectRefusal(/config.json answered 403/, hub.env);
    };
    await fetchInPart();
    await expectRefusal(/the cached copy lacks config.json/, offline(hub));
    await expectAnswer(ANSWER, hub.env);
    repositories['org/name'] = { ...scaled(2), 'config.json': '{"a": 1}' };
    await fetchInPart();
    await expectAnswer(ANSWER, offline(hub));
  });

  test("Python's copy, which may lack files, is served only on request, and with a warning", async () => {
    const hub = await mockHub({ 'org/name': FILES });
    const env = { ...hub.env, HF_HUB_CACHE: pythonsCache(hub.commit(), scaled(1)) };
    hub.fail(/./, (response) => response.writeHead(403).end());
    await expectRefusal(/HF_HUB_OFFLINE=1 uses those files/, env);
    expect(await expectAnswer(ANSWER, offline({ env }))).toMatch(
      /^warning: another program cached/m,
    );
  });

  test('export takes no checkpoint that lacks one of its settings', async () => {
    const cached = { 'config.json': '{}', 'model.safetensors': 'weights' };
    const hub = await mockHub({ 'org/name': { ...cached, 'generation_config.json': '{"a": 1}' } });
    const env = { ...hub.env, HF_HUB_CACHE: pythonsCache(hub.commit(), cached), PATH: '' };
    const exportWith = (more, ...flags) =>
      cli(['export', 'org/name', '--out', 'out', ...flags], {
        cwd: folderWith(),
        env: { ...env, ...more },
      });
    // This gets the list of files, and stops before it needs Python.
    expect((await exportWith({}, '--tokenizer', 'absent.json')).stderr).toContain('absent.json');
    expect((await exportWith({ HF_HUB_OFFLINE: '1' })).stderr).toContain(
      'lacks a whole PyTorch checkpoint',
    );
  });
});

describe('what release 57e8122 cached', () => {
  async function start() {
    const hub = await mockHub({ 'org/name': FILES });
    const files = Object.entries(FILES).map(([name, bytes]) => [
      `hub/org/name/${hub.commit()}/${name}`,
      bytes,
    ]);
    hub.env.TORCHSERVE_NODE_CACHE = folderWith({
      ...Object.fromEntries(files),
      'hub/org/name/latest': hub.commit(),
    });
    return hub;
  }

  test('is found offline, and when the hub is gone, but not for another revision', async () => {
    const hub = await start();
    await expectAnswer(ANSWER, offline(hub));
    await expectRefusal(/cannot be fetched/, offline(hub), 'hf:org/name@v2');
    hub.fail(/./, (response) => response.destroy());
    expect(await expectAnswer(ANSWER, hub.env)).toContain('using the copy fetched before');
  });

  test('is copied into the standard cache, and not fetched again', async () => {
    const hub = await start();
    await expectAnswer(ANSWER, hub.env);
    expect(hub.fetched).toEqual([]);
    await expectAnswer(ANSWER, { ...offline(hub), TORCHSERVE_NODE_CACHE: folderWith() });
  });
});

describe('a read-only cache', () => {
  /** Root writes anywhere, until it gives up that capability. */
  const ORDINARY =
    process.getuid() === 0
      ? ['setpriv', '--bounding-set=-dac_override', '--inh-caps=-dac_override']
      : [];

  async function makeReadOnly(dir) {
    await outputOf('chmod', ['-R', 'a-w', dir]);
    onTestFinished(async () => void (await outputOf('chmod', ['-R', 'u+w', dir])));
    const [program, ...args] = [...ORDINARY, 'touch', join(dir, 'new')];
    expect((await run(program, args, { env: { LC_ALL: 'C' } })).stderr).toContain(
      'Permission denied',
    );
  }

  test('serves what it has, with the hub and without', async () => {
    const hub = await mockHub({ 'org/name': FILES });
    await expectAnswer(ANSWER, hub.env);
    for (const dir of [hub.home, hub.env.TORCHSERVE_NODE_CACHE]) await makeReadOnly(dir);
    for (const env of [hub.env, offline(hub)])
      expect(await expectAnswer(ANSWER, env, 'hf:org/name', ORDINARY)).not.toMatch(
        /warning|Fetching/,
      );
  });

  test("leaves a new commit's files to our own cache, until it can be written to again", async () => {
    const repositories = { 'org/name': scaled(1) };
    const hub = await mockHub(repositories);
    await expectAnswer(ANSWER, hub.env);
    await makeReadOnly(hub.home);
    repositories['org/name'] = scaled(2);
    expect(await expectAnswer([8, 12], hub.env, 'hf:org/name', ORDINARY)).toContain(
      `cannot be written to, so what it lacks goes to ${hub.env.TORCHSERVE_NODE_CACHE}`,
    );
    await expectAnswer([8, 12], offline(hub), 'hf:org/name', ORDINARY);
    expect(hub.fetched.slice(2)).toEqual(['onnx/weights.dat']);

    await outputOf('chmod', ['-R', 'u+w', hub.home]);
    repositories['org/name'] = scaled(3);
    for (const env of [hub.env, offline(hub)]) await expectAnswer([12, 18], env);
  });

  test('that has a graph and not its data is completed from the hub', async () => {
    const hub = await mockHub({ 'org/name': FILES });
    const HF_HUB_CACHE = pythonsCache(hub.commit(), {
      'onnx/model.onnx': FILES['onnx/model.onnx'],
    });
    await makeReadOnly(HF_HUB_CACHE);
    await expectAnswer(ANSWER, { ...hub.env, HF_HUB_CACHE }, 'hf:org/name', ORDINARY);
    expect(hub.fetched).toEqual(['onnx/weights.dat', 'config.json']);
  });

  test('gives way to a temporary folder if ours is read-only too', async () => {
    const hub = await mockHub({ 'org/name': { 'model.onnx': AFFINE } });
    const TMPDIR = folderWith();
    for (const dir of [hub.home, hub.env.TORCHSERVE_NODE_CACHE]) await makeReadOnly(dir);
    expect(await expectAnswer(ANSWER, { ...hub.env, TMPDIR }, 'hf:org/name', ORDINARY)).toContain(
      `goes to ${TMPDIR}`,
    );
    expect(filesIn(TMPDIR)).toEqual({});
  });
});
