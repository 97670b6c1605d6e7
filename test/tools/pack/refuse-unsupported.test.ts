// The guard against settings that are not implemented, from the tools to the worker's log.

import { describe, expect, test } from 'vitest';
import { planModel } from '../../../src/tools/models/plan.js';
import { refuseUnsupported } from '../../../src/tools/pack/refuse-unsupported.js';
import { bundleHandler } from '../../../src/worker/handler-code/build.js';
import { cli, pack as packWith } from '../../support/command.js';
import { folderWith, modelDir } from '../../support/files.js';
import { rest, serve } from '../../support/worker.js';

const withJson = (from, file, json) => ({ from, files: { [file]: JSON.stringify(json) } });
const GUIDED = withJson('generator', 'generation_config.json', { guidance_scale: 3 });
const GUIDANCE = 'guidance_scale in generation_config.json is not implemented';

const withHandler = ({ from, files }, code, config = undefined) =>
  modelDir({ from, config, files: { ...files, 'handler.ts': code } });
const pack = (dir) =>
  packWith([dir, '--export-path', folderWith(), '--archive-format', 'no-archive']);

/** What `pack` decides for a handler, without a process for each case. */
async function judge(model, code) {
  const dir = withHandler(model, code.replace('TEXT', 'torchserve-node/text'));
  const { contents } = planModel({ dir, name: 'model' }, {});
  contents.add('handler.mjs', { text: await bundleHandler(`${dir}/handler.ts`) });
  return refuseUnsupported(contents, 'handler.mjs', {});
}

const GENERATOR = `import { defineGenerator } from 'torchserve-node/text';
  export const handle = defineGenerator('causal');`;

describe.each([
  ['a built-in', (config) => modelDir({ ...GUIDED, handler: 'text_generation', config })],
  ['a custom handler', (config) => withHandler(GUIDED, GENERATOR, config)],
])('%s', (_, model) => {
  test('is refused by pack and check, in the words that the worker logs as it serves', async () => {
    const dir = model();
    const worker = await serve(dir);
    const request = rest({ inputs: 'Hi', parameters: { max_new_tokens: 1 } });
    expect(String((await worker.one(request)).body)).toContain('generated_text');
    const { msg } = worker.records().find((record) => record.msg.includes(GUIDANCE));
    for (const command of ['pack', 'check']) {
      const result = await cli([command, dir], { cwd: folderWith() });
      expect(result).toMatchObject({ code: 1, stderr: `error: ${msg}\n` });
    }
  });

  test('is accepted by name, and by no other', async () => {
    const accepting = (name) => model({ node: { acceptUnsupported: [name] } });
    await expect(pack(accepting('other'))).rejects.toThrow(GUIDANCE);
    const { code, stderr } = await cli(['check', await pack(accepting('guidance_scale'))]);
    expect(code, stderr).toBe(0);
    expect(stderr).not.toContain(GUIDANCE);
  });
});

test.each([
  [
    'under another name',
    `import { defineGenerator as make } from 'TEXT'; export const handle = make('causal');`,
  ],
  [
    'through a namespace',
    `import * as text from 'TEXT'; export const handle = text.defineGenerator('causal');`,
  ],
  ['after import()', `export const handle = (await import('TEXT')).defineGenerator('causal');`],
  [
    'after require',
    `const { defineGenerator } = require('TEXT'); exports.handle = defineGenerator('causal');`,
  ],
  [
    'beside its own function of that name',
    `import { defineGenerator as ours } from 'TEXT';
     const defineGenerator = () => ours('causal'); export const handle = defineGenerator();`,
  ],
])('a handler is refused that uses our generator %s', async (_, code) => {
  await expect(judge(GUIDED, code)).rejects.toThrow(GUIDANCE);
});

test.each([
  ['nothing of ours', 'export const handle = (data) => data;'],
  [
    'another export',
    `import { textOf } from 'TEXT'; export const handle = (data) => data?.map(textOf);`,
  ],
  [
    'its own function of that name',
    `import { textOf } from 'TEXT';
     const defineGenerator = () => textOf; export const handle = defineGenerator();`,
  ],
])('a handler is packed that uses %s', async (_, code) => {
  await expect(judge(GUIDED, code)).resolves.toBeUndefined();
});

test('a handler that is already a bundle is judged too', async () => {
  const packed = await pack(withHandler({ from: 'generator', files: {} }, GENERATOR));
  await expect(pack(folderWith({ '.': { copy: packed }, ...GUIDED.files }))).rejects.toThrow(
    GUIDANCE,
  );
});

test.each([
  ['loadTokenizer', 'export const handle = (data, context) => loadTokenizer(context);'],
  ['defineEncoder', 'export const handle = defineEncoder({});'],
  ['defineGenerator', `export const handle = defineGenerator('causal');`],
])("a handler that uses %s answers for the tokenizer's settings", async (name, code) => {
  const model = withJson('encoder', 'tokenizer_config.json', { tokenizer_class: 'OddTokenizer' });
  const imported = `import { ${name} } from 'TEXT';`;
  await expect(judge(model, imported + code)).rejects.toThrow('OddTokenizer in tokenizer_config');
  await expect(
    judge(model, `${imported} export const handle = () => [];`),
  ).resolves.toBeUndefined();
});

test("only a handler that uses imageInputOf answers for the image processor's settings", async () => {
  const processor = { image_processor_type: 'OddImageProcessor' };
  const model = withJson('classifier', 'preprocessor_config.json', processor);
  const using = (name) => `export { ${name} as handle } from 'torchserve-node/vision';`;
  await expect(judge(model, using('imageInputOf'))).rejects.toThrow('OddImageProcessor in');
  await expect(judge(model, using('readImage'))).resolves.toBeUndefined();
});
