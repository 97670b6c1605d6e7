// Every tool gives a model the same config and handler, and says what it passes over.

import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { prepareModel } from '../../../src/tools/models/prepare.js';
import { loadModel } from '../../../src/tools/testing/index.js';
import { cli, postJson, startDev } from '../../support/command.js';
import { folderWith, modelDir } from '../../support/files.js';
import { json, rest, serve } from '../../support/worker.js';

const GREETER = `export const handle = (data, context) => {
  const { greeting = 'none' } = context.modelYamlConfig.handler ?? {};
  if (!data) console.log('It will say ' + greeting);
  return data?.map(() => ({ greeting }));
};`;
const pack = (dir) => cli(['pack', dir, '--export-path', folderWith()]);

describe('a model-config.yaml that the manifest does not name', () => {
  const dir = modelDir({
    files: {
      'handler.ts': GREETER,
      'model-config.yaml': 'handler: {greeting: hello}',
      'sample.json': '{}',
    },
  });
  const sample = join(dir, 'sample.json');
  const NOTICE = 'the manifest does not name model-config.yaml';

  test.each([
    ['predict', [sample]],
    ['check', []],
  ])('is used by %s', async (command, more) => {
    const { stderr } = await cli([command, dir, ...more]);
    expect(stderr).toContain('It will say hello');
    expect(stderr).toContain(NOTICE);
  });

  test('is used by dev and loadModel', async () => {
    const { url, stop } = await startDev([dir]);
    const answers = [
      await postJson(`${url}/predictions/model`, {}),
      await (await loadModel(dir)).predict({}),
    ];
    for (const answer of answers) expect(await answer.json()).toEqual({ greeting: 'hello' });
    await stop();
  });

  test('is named in the archive', async () => {
    const { stdout, stderr } = await pack(dir);
    expect(stderr).toContain(NOTICE);
    const served = await cli(['predict', stdout.trim(), sample]);
    expect(JSON.parse(served.stdout)).toEqual({ greeting: 'hello' });
    expect(served.stderr).not.toMatch(/warn/);
  });

  test('is ignored by the worker, as by the frontend, and the log says so', async () => {
    const worker = await serve(dir);
    expect(json(await worker.one(rest({})))).toEqual({ greeting: 'none' });
    expect(worker.log()).toMatch(/model-config.yaml is ignored, .* Add "configFile"/);
  });
});

test('pack and the worker name a second config, and the likely key for each slip', async () => {
  const dir = modelDir({
    from: 'classifier',
    handler: 'image_classifier',
    config: 'batch_size: 4\ntopk: 2\nhandler: {topK: 1}',
    files: { 'model-config.yaml': '' },
  });
  const log = (await serve(dir)).log();
  for (const said of [log, (await pack(dir)).stderr]) {
    expect(said).toContain(
      "model-config.yaml is ignored, because the model's config is config.yaml",
    );
    expect(said).toMatch(/batch_size in config.yaml is ignored.* Did you mean batchSize\?/);
    expect(said).toMatch(/topk in config.yaml is ignored.* under "handler:"\?/);
  }
  expect(log).toMatch(/handler.topK is not supported.* Did you mean topk\?/);
});

test('a slip is named when the load fails, too', async () => {
  const files = { 'handler.ts': 'export function handle() { throw new Error("no"); }' };
  const { code, stderr } = await cli(['check', modelDir({ config: 'threads: 2', files })]);
  expect([code, stderr.match(/Did you mean threads/g)?.length]).toEqual([1, 1]);
});

describe('a handler.ts', () => {
  const WARNING = 'handler.ts is ignored, because the manifest names the handler';
  const beside = (handler, files = {}) =>
    modelDir({ from: 'affine', handler, files: { 'handler.ts': GREETER, ...files } });
  async function saidBy(...args) {
    const printed = vi.spyOn(console, 'error').mockImplementation(() => {});
    onTestFinished(() => printed.mockRestore());
    await prepareModel(...args);
    return printed.mock.calls.join('\n');
  }

  test.each([
    ['base_handler', {}],
    ['other.ts:handle', { 'other.ts': GREETER }],
    ['handler.mjs', { 'handler.mjs': `\n// handler.ts\n${GREETER}` }],
  ])('that %s outranks gets a warning', async (handler, files) => {
    expect(await saidBy(beside(handler, files))).toContain(`${WARNING} ${handler}`);
  });

  test('gets that warning from pack', async () => {
    expect((await pack(beside('base_handler'))).stderr).toContain(WARNING);
  });

  test.each([
    ['is named', 'handler:handle', {}, undefined],
    ['is imported', 'main.ts', { 'main.ts': `export * from './handler.js';` }, undefined],
    ['a flag outranks', 'handler.ts', {}, 'base_handler'],
  ])('that %s gets none', async (_, handler, files, flag) => {
    expect(await saidBy(beside(handler, files), flag)).toBe('');
  });
});
