// What `export` makes of each kind of source, on the tiny ones that sources.py writes.

import { cpSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { cli } from '../support/command.js';
import { fixture, folderWith } from '../support/files.js';
import { withNumbersWithin } from '../support/numbers.js';
import { pipeline, script } from '../support/real-models.js';
import { archiver, KEPT_CACHE } from '../support/torchserve.js';
import { json, rest, serve } from '../support/worker.js';

const PICTURE = fixture('images/small.png');
let cwd, python;
beforeAll(async () => (python = await script('sources.py', (cwd = folderWith()))));

async function run(...args) {
  const out = join(folderWith(), 'out');
  const result = await cli(['export', ...args, '--out', out], { cwd, env: KEPT_CACHE });
  return { ...result, out };
}

async function exported(...args) {
  const result = await run(...args);
  expect(result.code, result.stderr).toBe(0);
  const read = (name) => readFileSync(join(result.out, name), 'utf8');
  const worker = await serve(result.out);
  return {
    ...result,
    read,
    manifest: JSON.parse(read('MAR-INF/MANIFEST.json')).model,
    answers: async (...bodies) =>
      (await worker.predict(...bodies.map((body) => rest(body)))).responses.map(json),
  };
}

describe('an archive', () => {
  const CONFIG = `# Tuned for the shop.
minWorkers: 2
maxWorkers: 3 # At the peak
responseTimeout: 30
handler:
  topk: 2
  model_path: weights/
  resize: bilinear
`;

  test('keeps its config, name, version and labels, and loads despite Python-only keys', async () => {
    writeFileSync(join(cwd, 'serving.yaml'), CONFIG);
    writeFileSync(join(cwd, 'index_to_name.json'), '{"0": "ant", "1": "bee", "2": "cat"}');
    const files = ['--serialized-file', 'classifier.pt', '--extra-files', 'index_to_name.json'];
    const flags = ['--handler', 'image_classifier', '--config-file', 'serving.yaml'];
    await archiver(cwd, 'shop', [...files, ...flags, '--version', '2.5'], cwd);
    const model = await exported('shop.mar', '--input-shape', '1,3,8,8');

    expect(model.manifest).toMatchObject({ modelName: 'shop', modelVersion: '2.5' });
    expect(model.read(model.manifest.configFile)).toContain(CONFIG.replace('resize', '# resize'));
    expect(model.stderr).toMatch(/does not read handler.model_path/);
    expect(model.stderr).toMatch(/handler.resize is kept as a comment/);
    const [scores] = await model.answers(readFileSync(PICTURE));
    const label = expect.stringMatching(/^(ant|bee|cat)$/);
    expect(Object.keys(scores)).toEqual([label, label]);
  });

  test('with a checkpoint in a folder keeps the labels and the config at its top', async () => {
    const dir = folderWith({
      'model-config.yaml': 'batchSize: 3\n',
      'index_to_name.json': '{"0": "no", "1": "maybe", "2": "yes"}',
      model: { copy: join(cwd, 'no-tokenizer') },
    });
    cpSync(join(cwd, 'words'), join(dir, 'model'), { recursive: true });
    const model = await exported(dir);
    expect(model.read('model-config.yaml')).toMatch(/^batchSize: 3\n/);
    const { LABEL_0: no, LABEL_1: maybe, LABEL_2: yes } = python.bert[0];
    expect(await model.answers(python.texts[0])).toEqual([
      withNumbersWithin(1e-4, { no, maybe, yes }),
    ]);
  });

  test("with TorchServe's text_classifier and no tokenizer gets base_handler", async () => {
    const flags = ['--serialized-file', 'traced/bert.pt', '--handler', 'text_classifier'];
    await archiver(cwd, 'news', flags, cwd);
    const shape = ['--input-shape', '1,6:int64'];
    const model = await exported('news.mar', ...shape, ...shape);
    expect(model.manifest.handler).toBe('base_handler');
    expect(model.stderr).toMatch(/text_classifier needs a tokenizer.*--tokenizer/);
  });
});

describe('--tokenizer', () => {
  test('is asked for by a checkpoint that has none', async () => {
    const { code, stderr } = await run('no-tokenizer');
    expect([code, stderr]).toEqual([1, expect.stringContaining('--tokenizer')]);
  });

  test('as a lone file keeps its casing, whatever the model type would do', async () => {
    const model = await exported('no-tokenizer', '--tokenizer', 'lone.json');
    expect(await model.answers(...python.texts)).toEqual(withNumbersWithin(1e-4, python.bert));
  });

  test('serves a traced classifier', async () => {
    const model = await exported('traced/bert.pt', '--tokenizer', 'words');
    const numbered = python.bert.map((scores) => ({
      ...[0, 1, 2].map((at) => scores[`LABEL_${at}`]),
    }));
    expect(await model.answers(...python.texts)).toEqual(withNumbersWithin(1e-4, numbered));
  });

  test("serves a class's embeddings as they are, and says that it took them for that", async () => {
    const flags = ['--model-file', 'bag/model.py', '--tokenizer', 'words/vocab.txt'];
    const model = await exported('bag/weights.pth', ...flags);
    expect(model.stderr).toMatch(/gets feature_extraction: .* embedding.*--task/);
    expect(await model.answers(...python.texts)).toEqual(withNumbersWithin(1e-4, python.bag));
  });
});

test('a traced picture model that gives an embedding is served with no softmax', async () => {
  const dir = folderWith({ 'embedder.pt': { copy: join(cwd, 'embedder.pt') } });
  const model = await exported(join(dir, 'embedder.pt'), '--input-shape', '1,3,8,8');
  expect(model.stderr).toMatch(/gets base_handler: .* embedding.*--task/);
  const { pixels, vector } = python.embedder;
  expect(await model.answers({ input: pixels })).toEqual([
    withNumbersWithin(1e-5, { output: vector }),
  ]);
});

describe('timm', () => {
  test.each(['timm-own', 'timm-imagenet'])("%s has Python's labels and scores", async (name) => {
    const model = await exported(name);
    expect(await model.answers(readFileSync(PICTURE))).toEqual([
      withNumbersWithin(1e-3, python[name]),
    ]);
  });

  test('so has ResNet-18 from the hub', async () => {
    const id = 'timm/resnet18.a1_in1k';
    const [scores] = await pipeline('image-classification', id, [[PICTURE, {}]]);
    const expected = Object.fromEntries(scores.map(({ label, score }) => [label, score]));
    expect(await (await exported(id)).answers(readFileSync(PICTURE))).toEqual([
      withNumbersWithin(1e-3, expected),
    ]);
  });
});

test.each([
  ['nomic_bert', 'NomicBertModel'],
  ['bert', 'JinaBertForMaskedLM'],
])('a %s with its own code is refused, and that code is not run', async (type, architecture) => {
  const config = {
    model_type: type,
    architectures: [architecture],
    auto_map: { AutoConfig: 'own.Config', AutoModel: `own.${architecture}` },
  };
  const dir = folderWith({ 'config.json': JSON.stringify(config), 'model.safetensors': '' });
  writeFileSync(join(dir, 'own.py'), `open(${JSON.stringify(join(dir, 'ran'))}, "w")`);
  const { code, stderr } = await run(dir);
  expect(stderr).toMatch(
    new RegExp(`type ${type} is not supported, since .* own code; export takes`),
  );
  expect([code, existsSync(join(dir, 'ran'))]).toEqual([1, false]);
});
