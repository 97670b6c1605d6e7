// Commands whose folder cannot be made, or whose disk is full.

import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, rmSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { run } from '../../support/command.js';
import { fixture, folderWith, ROOT } from '../../support/files.js';
import { eventually, EXPORT, launch } from '../../support/stand-ins.js';

const AFFINE = fixture('models/affine');
const NOWHERE = '/proc/absent/out';
const QUESTIONS = join(ROOT, 'test/tools/measure/squad-2.json');
const server = createServer((_, response) => response.end()).listen(0, '127.0.0.1');
await once(server, 'listening');
afterAll(() => void server.close());
const url = `http://127.0.0.1:${server.address().port}/`;

test.runIf(process.platform === 'linux').each([
  ['triton export', ['triton', 'export', AFFINE, '--out', NOWHERE]],
  ['triton import', ['triton', 'import', 'model', '--out', NOWHERE]],
  ['export', [...EXPORT, '--out', NOWHERE]],
  ['export of a version', ['export', AFFINE, '--out', NOWHERE, '--project', 'a', '--name', 'b']],
  ["export's cache", [...EXPORT, '--out', 'out']],
  ['init', ['init', NOWHERE]],
  ['squad', ['squad', url, '--predict-file', QUESTIONS, '--output-dir', NOWHERE]],
])('%s says so where no folder can be made', async (_, args) => {
  const cwd = folderWith({
    'weights.pt': '',
    'model/1/model.onnx': { copy: join(AFFINE, 'model.onnx') },
  });
  const { exit, log } = launch(args, { cwd, env: { TORCHSERVE_NODE_CACHE: NOWHERE } });
  expect(await exit).toBe(1);
  await eventually(log).toContain('Cannot make the folder /proc/absent');
});

/** The package as npm installs it. In a checkout, `init` would first spend seconds on building types. */
const installed = folderWith({
  dist: { copy: join(ROOT, 'dist') },
  'package.json': { copy: join(ROOT, 'package.json') },
});
symlinkSync(join(ROOT, 'node_modules'), join(installed, 'node_modules'));
const INSTALLED_CLI = join(installed, 'dist/torchserve-node.js');
const init = (cwd) => run(process.execPath, [INSTALLED_CLI, 'init', '.'], { cwd });

test('an init that fails at its last file leaves none, and works once that is mended', async () => {
  const cwd = folderWith({ vendor: 'a file' });
  expect((await init(cwd)).stderr).toMatch(/Nothing was written.*is a file/);
  expect(readdirSync(cwd)).toEqual(['vendor']);
  rmSync(join(cwd, 'vendor'));
  expect((await init(cwd)).code).toBe(0);
});

/** In a mount namespace of its own, a test can have a small disk that no other process sees. */
const SMALL_DISK = 'mount -t tmpfs -o size=8m tmpfs "$0" && cd "$0"';
const hasSmallDisk =
  spawnSync('unshare', ['-Urm', 'sh', '-c', SMALL_DISK, folderWith()]).status === 0;

test.runIf(hasSmallDisk)(
  'init on a full disk leaves no file, and works once there is room',
  async () => {
    const script = `${SMALL_DISK}
    head -c 8100K /dev/zero > filler
    "$@" init new; echo "failed with $?, and left [$(ls -A new)]"
    rm filler; "$@" init new`;
    const args = ['-Urm', 'sh', '-c', script, folderWith(), process.execPath, INSTALLED_CLI];
    expect(await run('unshare', args)).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/^failed with 1, and left \[\]\nWrote /),
      stderr: expect.stringContaining('no space left on device'),
    });
  },
);
