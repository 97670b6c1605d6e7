import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import sharp from 'sharp';
import { expect, test } from 'vitest';
import { fixture, folderWith, modelDir } from '../../support/files.js';
import { json, rest, serve, startWorker } from '../../support/worker.js';

const classifier = () => modelDir({ from: 'classifier', handler: 'image_classifier' });
const small = () => rest(readFileSync(fixture('images/small.png')));
const canLimitMemory = spawnSync('prlimit', ['--version']).status === 0;

test('a sharp that cannot load fails the load, with the cause', async () => {
  const breaking = `
    const { extensions } = require;
    const load = extensions['.node'];
    extensions['.node'] = (module, path) => {
      if (/sharp-/.test(path)) throw Object.assign(new Error('libvips is missing'), { code: 'ERR_DLOPEN_FAILED' });
      return load(module, path);
    };`;
  const script = join(folderWith({ 'break.cjs': breaking }), 'break.cjs');
  const { loaded } = await startWorker(classifier(), { env: { NODE_OPTIONS: `-r ${script}` } });
  expect(loaded).toMatchObject({
    code: 500,
    message: expect.stringMatching(/^sharp.* cannot load: .*libvips is missing/s),
  });
});

test.runIf(canLimitMemory)('a good picture that finds no memory gets a 507', async () => {
  const create = { width: 8000, height: 8000, channels: 3, background: 'red' };
  const large = await sharp({ create }).png({ compressionLevel: 1 }).toBuffer();
  const worker = await serve(classifier());
  const answer = json(await worker.one(small()));
  const { pid } = worker.process;
  const kilobytes = Number(/VmData:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1]);
  spawnSync('prlimit', [`--pid=${pid}`, `--data=${(kilobytes + 120_000) * 1024}`]);

  const frame = await worker.predict(rest(large), small());
  expect(frame.responses.map(json)).toEqual([expect.objectContaining({ code: 507 }), answer]);
});
