import { execFileSync } from 'node:child_process';
import { chmodSync } from 'node:fs';
import { totalmem } from 'node:os';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { collect } from '../../../src/tools/start/collector.js';
import { findFrontendHome } from '../../../src/tools/start/frontend-home.js';
import { jvmArguments } from '../../../src/tools/start/java-command.js';
import { readFrontendConfig } from '../../../src/tools/start/properties.js';
import { writeShim } from '../../../src/tools/start/shim.js';
import { tuningOf } from '../../../src/tools/start/tuning.js';
import { workerFor } from '../../../src/tools/start/route.js';
import { folderWith, ROOT } from '../../support/files.js';

const manifest = (handler, serializedFile = undefined) => ({
  'MAR-INF/MANIFEST.json': JSON.stringify({ model: { handler, serializedFile } }),
});
const workflow = (handler) => ({
  'WAR-INF/MANIFEST.json': JSON.stringify({ workflow: { handler } }),
});

test.each([
  ['node', manifest('handler.ts')],
  ['node', manifest('h.mjs:name')],
  ['node', { ...manifest('h:name'), 'h.js': '' }],
  ['node', manifest('image_classifier', 'model.onnx')],
  ['node', workflow('nodes.mjs')],
  ['node', { 'model.onnx': '' }],
  ['python', manifest('image_classifier', 'model.pt')],
  ['python', { ...manifest('image_classifier', 'model.onnx'), 'image_classifier.py': '' }],
  ['python', manifest('handler.py', 'model.onnx')],
  ['python', workflow('nodes.py')],
  ['python', { 'model.onnx': '', 'serve.py': '' }],
])('%s serves %j', (worker, files) => expect(workerFor(folderWith(files))).toBe(worker));

test('the config is read as Java reads it, with the environment where the file allows that', () => {
  const text =
    '! note\nmax_response_size : 1\\\n  00\r\nmodel_store=$$STORE$$/a\nvmargs=-Xmx1g  -Da=b\nplugins_path=/p\n';
  const read = (more, env) =>
    readFrontendConfig(join(folderWith({ c: text + more }), 'c'), false, env);
  const env = { STORE: '/s', TS_MAX_RESPONSE_SIZE: '7' };
  expect(['max_response_size', 'model_store'].map(read('', env).get)).toEqual(['100', '/s/a']);
  expect(read('enable_envvars_config=true', env).get('max_response_size')).toBe('7');
  expect(jvmArguments('/home', {}, read('', env)).join(' ')).toContain(
    '-Xmx1g -Da=b -cp .:/home/ts/frontend/*:/p/* ',
  );
});

test("the user's vmargs and working directory come where they outrank the tuning", () => {
  const config = readFrontendConfig(join(folderWith({ c: 'vmargs=-Da=b' }), 'c'), false, {});
  expect(jvmArguments('/home', {}, config, tuningOf('/ours')).join(' ')).toMatch(
    /common.parallelism=([3-9]|\d\d+) .*-Da=b -cp .:\/ours:\/home\/ts\/frontend/,
  );
});

test('an archive that pack wrote goes to Node without asking, and any other is asked about', () => {
  const { path } = writeShim({
    workerCommand: ['echo', 'node'],
    helperCommand: ['true'],
    python: { executable: 'echo', home: 'python' },
    maxResponseSize: 1,
  });
  const startedIn = (files) =>
    execFileSync(path, ['ts/model_service_worker.py'], {
      cwd: folderWith(files),
      encoding: 'utf8',
    });
  const launchers = [{ copy: join(ROOT, 'src/tools/pack/sitecustomize.py') }, 'import os\n'];
  const started = [
    ...launchers.map((file) => startedIn({ 'sitecustomize.py': file })),
    startedIn({}),
  ];
  expect(started.map((line) => /^\w+/.exec(line)[0])).toEqual(['node', 'python', 'python']);
});

test('without a config file, the last snapshot is the config', () => {
  const logs = folderWith({
    'config/20250101-a.cfg': 'max_response_size=1',
    'config/20250102-b.cfg': 'max_response_size=2',
  });
  const limit = (usesSnapshots) =>
    readFrontendConfig(undefined, usesSnapshots, { LOG_LOCATION: logs }).get('max_response_size');
  expect([limit(true), limit(false)]).toEqual(['2', undefined]);
});

test('a wheel with the wrong hash, or a folder without the jar, is refused', async () => {
  const dir = folderWith({ 'other.whl': 'x' });
  await expect(findFrontendHome(join(dir, 'other.whl'), undefined)).rejects.toThrow(
    /its SHA-256 is 2d711642/,
  );
  await expect(findFrontendHome(dir, undefined)).rejects.toThrow(/is not TorchServe 0.12.0/);
});

test("the collector reports the host, what nvidia-smi says, and each worker's memory", async () => {
  const bin = folderWith({ 'nvidia-smi': '#!/bin/sh\necho "0, 1024, 4096, [N/A]"' });
  chmodSync(join(bin, 'nvidia-smi'), 0o755);
  vi.stubEnv('PATH', `${bin}:${process.env.PATH}`);
  const [host, workers] = (await collect([process.pid], 1)).split('\n\n');
  const valueOf = (name) =>
    Number(new RegExp(`^${name}:([\\d.]+)\\|#Level:Host`, 'm').exec(host)?.[1]);
  expect(valueOf('MemoryUsed.Megabytes') + valueOf('MemoryAvailable.Megabytes')).toBeCloseTo(
    totalmem() / 2 ** 20,
  );
  expect([valueOf('GPUMemoryUtilization.Percent'), valueOf('GPUUtilization.Percent')]).toEqual([
    25,
    NaN,
  ]);
  expect(Number(workers.split(':')[1]) / process.memoryUsage.rss()).toBeCloseTo(1, 0);
});
