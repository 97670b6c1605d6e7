import { createHash } from 'node:crypto';
import { mkdirSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { readSamples } from '../../src/tools/compare/samples.js';
import { cli, outputOf, run } from './command.js';
import { folderWith, ROOT } from './files.js';
import { withNumbersWithin } from './numbers.js';
import { KEPT_CACHE, PYTHON } from './torchserve.js';

/** A folder with `store`, `samples` and `unseen`, as test/real-models/archives/build.py writes them. */
export async function storeOf(...names) {
  const cwd = folderWith();
  await outputOf(PYTHON, ['-B', join(ROOT, 'test/real-models/archives/build.py'), cwd, ...names]);
  return cwd;
}

export const migrate = (cwd, source, ...flags) =>
  cli(['migrate', source, '--out', 'out', '--samples', 'samples', ...flags], {
    cwd,
    env: KEPT_CACHE,
  });

export const digestsOf = (dir) =>
  readdirSync(dir).map((name) => [
    name,
    createHash('sha1')
      .update(readFileSync(join(dir, name)))
      .digest('hex'),
  ]);

/** What a server gives for the requests that migrate never saw. They are sent at once, so that batches form. */
export function unseenAnswers(url, cwd, name) {
  return Promise.all(
    readSamples([join(cwd, 'unseen', name)]).map(async ({ body, contentType }) => {
      const headers = contentType ? { 'content-type': contentType } : {};
      const response = await fetch(url, { method: 'POST', body, headers });
      return { status: response.status, text: await response.text() };
    }),
  );
}

export function expectSameAnswers(given, python, tolerance = 1e-4) {
  const parsed = ({ status, text }) => ({
    status,
    body: /^[[{]/.test(text) ? JSON.parse(text) : text,
  });
  expect(python.map(({ status }) => status)).toEqual(python.map(() => 200));
  expect(given.map(parsed)).toEqual(withNumbersWithin(tolerance, python.map(parsed)));
}

/** `npm test` in a written project, with this checkout in the place of `npm install`. */
export async function projectTest(dir) {
  const packages = join(dir, 'node_modules');
  if (mkdirSync(packages, { recursive: true })) {
    for (const name of ['vitest', '@types'])
      symlinkSync(join(ROOT, 'node_modules', name), join(packages, name));
    const tarball = join(dir, 'vendor', readdirSync(join(dir, 'vendor'))[0]);
    await outputOf('tar', ['-xzf', tarball, '-C', packages]);
    symlinkSync(join(ROOT, 'node_modules'), join(packages, 'package/node_modules'));
    symlinkSync('package', join(packages, 'torchserve-node'));
  }
  const tool = (file, ...args) =>
    run(process.execPath, [join(ROOT, 'node_modules', file), ...args], { cwd: dir });
  const [types, tests] = await Promise.all([
    tool('typescript/bin/tsc'),
    tool('vitest/vitest.mjs', 'run'),
  ]);
  expect(types).toMatchObject({ code: 0, stdout: '' });
  return { passes: tests.code === 0, output: tests.stdout + tests.stderr };
}
