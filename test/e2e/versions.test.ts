// Versioned bundles behind the real frontend.

import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { pack, postJson, startServer } from '../support/command.js';
import { fixture, folderWith } from '../support/files.js';
import { frontendFolder, KEPT_CACHE, PYTHON } from '../support/torchserve.js';
import { addVersion, CLASSIFIED, classifier, saying } from '../support/versions.js';

const out = folderWith();
const source = classifier();

beforeAll(async () => {
  await addVersion(saying('old'), out, ['--model-version', '9']);
  await addVersion(source, out, ['--remote', '--zip']);
  await addVersion(fixture('models/affine-external'), out, ['--remote'], { name: 'affine' });
});

async function started(flags, properties = {}) {
  const frontend = await frontendFolder(properties);
  const server = await startServer(['start', '--dt', '--python', PYTHON, ...flags], {
    cwd: frontend.dir,
    env: { ...frontend.env, ...KEPT_CACHE },
  });
  const call = async (model, body) =>
    (await postJson(`${server.url}/predictions/${model}`, body)).text();
  return { ...server, frontend, call };
}

test('a bundle served from its zip answers like its source model', async () => {
  await pack([source, '--model-name', 'source', '--export-path', out]);
  const models = ['source.mar', 'shop/m', 'shop/m/9', `zip=${out}/shop/m/10.zip`];
  const { call, stop } = await started(['--ncs', '--model-store', out, '--models', ...models]);
  const { request, answer } = CLASSIFIED;
  const expected = await call('source', request);
  expect(JSON.parse(expected)).toEqual(answer);
  expect(await call('zip', request)).toBe(expected);
  expect(await call('m/10', request)).toBe(expected);
  expect(await call('m/9', {})).toBe('old 9');
  await stop();
});

test('"all" serves the latest of each name, and leaves the store as it was and no snapshot', async () => {
  const before = readdirSync(out, { recursive: true });
  const { call, stop, frontend } = await started(['--model-store', out], {
    load_models: 'all',
  });
  expect(JSON.parse(await call('m', CLASSIFIED.request))).toEqual(CLASSIFIED.answer);
  expect(JSON.parse(await call('affine', { x: [[1, 1]] }))).toEqual({ y: [[4, 6]] });
  await stop();
  expect(readdirSync(out, { recursive: true })).toEqual(before);
  expect(existsSync(join(frontend.dir, 'logs/config'))).toBe(false);
});
