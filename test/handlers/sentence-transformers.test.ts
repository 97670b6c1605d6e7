import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { findUnsupported } from '../../src/formats/model-dir/unsupported.js';
import {
  inspectSentenceModel,
  lacksModuleWeights,
} from '../../src/inference/text/sentence-inspection.js';
import { poolingOf } from '../../src/inference/text/pooling.js';
import { loadModel, mockContext } from '../../src/tools/testing/index.js';
import { cli } from '../support/command.js';
import { fixture, folderWith, modelDir, readFixture } from '../support/files.js';
import { mockHub } from '../support/hub.js';
import { largestDifference } from '../support/numbers.js';
import { SAVED, savedCase, sentenceFiles, TEXTS } from '../support/sentences.js';
import { json, rest, serve, startWorker } from '../support/worker.js';

const handler = 'feature_extraction';
const WHOLE = { 'model.onnx': readFileSync(fixture('sentences/whole.onnx')).toString('base64') };
const modelOf = (saved, changes = {}, config = undefined) =>
  modelDir({ from: 'sentence', handler, config, files: sentenceFiles(saved, changes) });
const namesFound = (dir) =>
  findUnsupported([inspectSentenceModel], dir, {}).map(({ name }) => name);

/** Every recorded request, with its texts of mixed lengths in one run. */
async function expectPython(dir, { answers }) {
  const model = await loadModel(dir);
  for (const [parameters, vectors] of answers) {
    const own = (await model.predict({ inputs: TEXTS, parameters })).json() as number[][];
    expect(largestDifference(own.flat(), vectors.flat()), JSON.stringify(parameters)).toBeLessThan(
      2e-5,
    );
  }
}

describe.each([5, 6])('a model that version %d saved', (version) => {
  test.each(SAVED[version].cases)("with $name gives Python's vectors", async (saved) => {
    const dir = modelOf(saved);
    await expectPython(dir, saved);
    expect(namesFound(dir)).toEqual([]);
  });
});

test.each(readFixture('sentences/shared.json'))(
  '$model gives its right value',
  async ({ model, request, right }) => {
    const worker = await serve(modelDir({ from: model, handler }));
    expect(largestDifference(json(await worker.one(rest(request))), right)).toBeLessThan(1e-5);
  },
);

const [dense, newDense] = [savedCase(5, 'Dense'), savedCase(6, 'Dense')];
const withModule = ({ files }, at, change) => ({
  'modules.json': files['modules.json'].with(at, { ...files['modules.json'][at], ...change }),
});
const withSettings = ({ files }, file, change) => ({ [file]: { ...files[file], ...change } });

test("a module's folder is the one that modules.json names", async () => {
  const moved = {
    '1_Pooling/config.json': undefined,
    'pool/config.json': dense.files['1_Pooling/config.json'],
  };
  await expectPython(
    modelOf(dense, { ...moved, ...withModule(dense, 1, { path: 'pool' }) }),
    dense,
  );
});

test("a graph's own sentence_embedding needs no module's weights, and has none applied twice", async () => {
  const bare = modelOf(dense, { ...WHOLE, '2_Dense/model.safetensors': undefined });
  await expectPython(bare, dense);
  expect([namesFound(bare), lacksModuleWeights(bare)]).toEqual([[], false]);
  await expectPython(modelOf(dense, WHOLE), dense);
});

test('a prompt is left out of the pooling even if the graph pools by itself, or else that is reported', async () => {
  const saved = savedCase(5, 'left out of cls');
  await expectPython(modelOf(saved, WHOLE), saved);
  expect(namesFound(modelOf(saved, { ...WHOLE, '2_Dense/model.safetensors': undefined }))).toEqual([
    'include_prompt',
  ]);
});

test("the model's config may name the default prompt, and a name that it lacks gets a 400 alone", async () => {
  const saved = savedCase(5, 'prompts');
  const worker = await serve(modelOf(saved, {}, { handler: { prompt_name: 'other' } }));
  const { responses } = await worker.predict(
    rest({ inputs: 'a', prompt_name: 'title' }),
    rest({ inputs: 'a', prompt: 1 }),
    rest(TEXTS[0]),
  );
  expect(responses.map(({ status }) => status)).toEqual([400, 400, 200]);
  expect(json(responses[0]).message).toMatch(/prompt_name must be one of query, document, other/);
  expect(largestDifference(json(responses[2]), saved.answers[1][1][0])).toBeLessThan(1e-5);
});

test("a request's prompt_name outranks a prompt in the model's config", async () => {
  const saved = savedCase(5, 'prompts');
  await expectPython(modelOf(saved, {}, { handler: { prompt: 'k ' } }), {
    answers: [saved.answers[1]],
  });
});

const ENCODER = 'sentence_bert_config.json';
test.each([
  ['own.Pooler', withModule(newDense, 2, { type: 'own.Pooler' })],
  ['Router', withModule(newDense, 0, { type: 'sentence_transformers.base.modules.router.Router' })],
  ['Dense', { '2_Dense/model.safetensors': undefined }],
  [
    'Dense',
    withSettings(newDense, '2_Dense/config.json', { activation_function: 'torch.nn.PReLU' }),
  ],
  [
    'Dense',
    withSettings(newDense, '2_Dense/config.json', { module_input_name: 'token_embeddings' }),
  ],
  ['median', withSettings(newDense, '1_Pooling/config.json', { pooling_mode: 'median' })],
  ['transformer_task', withSettings(newDense, ENCODER, { transformer_task: 'fill-mask' })],
  [
    'modality_config',
    withSettings(newDense, ENCODER, { modality_config: { message: { method: 'forward' } } }),
  ],
  [
    'processing_kwargs',
    withSettings(newDense, ENCODER, { processing_kwargs: { text: { max_length: 9 } } }),
  ],
  ['config_args', withSettings(newDense, ENCODER, { config_args: { num_hidden_layers: 2 } })],
  ['SparseEncoder', { 'config_sentence_transformers.json': { model_type: 'SparseEncoder' } }],
])('%s is reported (case %#)', (name, changes) => {
  expect(namesFound(modelOf(newDense, changes))).toEqual([name]);
});

test('without its Dense weights, a model loads with a warning if it ever loaded, and pack refuses it', async () => {
  const lost = { '2_Dense/model.safetensors': undefined };
  const why = 'there is no 2_Dense/model.safetensors';
  expect((await startWorker(modelOf(dense, lost))).loaded.message).toContain(why);
  const dir = modelOf(newDense, lost);
  const worker = await serve(dir);
  await expect.poll(() => worker.log()).toContain(why);
  expect((await cli(['pack', dir, '--export-path', folderWith()])).stderr).toContain(why);
  expect(lacksModuleWeights(dir)).toBe(true);
});

test.each([
  [{ '2_Dense/model.safetensors': 'AAAA' }, /model.safetensors as safetensors: it is cut short/],
  [withModule(dense, 2, { path: '../other' }), /outside the model's/],
])('a broken module fails the load by name (case %#)', async (changes, message) => {
  await expect(loadModel(modelOf(dense, changes))).rejects.toThrow(message);
});

test("a custom handler's poolingOf reads both spellings, and still loads what it cannot name", () => {
  const poolingFor = (config) =>
    poolingOf(
      mockContext({ modelDir: folderWith({ '1_Pooling/config.json': JSON.stringify(config) }) }),
    );
  expect(
    ['cls', 'lasttoken', 'weightedmean'].map((pooling_mode) => poolingFor({ pooling_mode })),
  ).toEqual(['cls', 'last', 'mean']);
  expect(() => poolingFor({ pooling_mode_weightedmean_tokens: true })).toThrow(/weightedmean/);
});

test('a Dense module of another width gives an error, and no vector', async () => {
  const model = await loadModel(
    modelOf(dense, { '1_Pooling/config.json': { pooling_mode: ['cls', 'max'] } }),
  );
  expect((await model.predict('a')).text()).toMatch(/takes 8 values, and is given 16/);
});

test('a Dense folder travels from the hub, also into an older copy, and beside a bare .onnx file', async () => {
  const files = sentenceFiles(dense);
  for (const name of ['config.json', 'tokenizer.json', 'tokenizer_config.json', 'onnx/model.onnx'])
    files[name] ??= readFileSync(fixture(`models/sentence/${name.replace('onnx/', '')}`));
  const { env, commit } = await mockHub({ 'org/name': files });
  const cwd = folderWith();
  const packed = async (model, name) => {
    const { code, stderr } = await cli(
      ['pack', model, '--model-name', name, '--archive-format', 'no-archive'],
      { cwd, env },
    );
    expect(code, stderr).toBe(0);
    return join(cwd, name);
  };

  await expectPython(await packed('hf:org/name', 'fresh'), dense);
  const older = Object.entries(files)
    .filter(([name]) => !name.startsWith('2_Dense'))
    .map(([name, bytes]) => [`hub/org/name/${commit()}/${name}`, bytes]);
  env.TORCHSERVE_NODE_CACHE = folderWith(Object.fromEntries(older));
  env.HF_HOME = folderWith();
  await expectPython(await packed('hf:org/name', 'older'), dense);
  await expectPython(await packed(join(folderWith(files), 'onnx/model.onnx'), 'bare'), dense);
});
