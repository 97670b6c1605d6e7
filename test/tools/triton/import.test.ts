import { existsSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readYamlMapping } from '../../../src/formats/values/yaml.js';
import { fixture, folderWith, hasSharedData, modelDir, sharedData } from '../../support/files.js';
import { json, rest, serve, startWorker } from '../../support/worker.js';
import { AFFINE, exported, filesIn, fileWith, onnx, ran, textOf, triton } from './commands.js';

const affine = (config, files = {}) =>
  folderWith({ 1: { copy: AFFINE }, ...(config && { 'config.pbtxt': config }), ...files });

async function imported(source, ...flags) {
  const dir = join(folderWith(), 'out');
  const { stdout, stderr } = await ran('import', source, '--out', dir, ...flags);
  return {
    dir,
    stderr,
    losses: [...stdout.matchAll(/^ {2}- (.*)/gm)].map(([, loss]) => loss),
    settings: readYamlMapping(join(dir, 'model-config.yaml')),
    model: JSON.parse(textOf(dir, 'MAR-INF/MANIFEST.json')).model,
  };
}

test('the settings, the labels and the latest version carry over, and the rest is listed', async () => {
  const source = affine(`${textOf(fixture('triton/config.pbtxt'))}from_the_future { a: 1 }`, {
    '9/model.onnx': 'old',
    10: { copy: fixture('models/affine-external') },
    '10/notes.md': '',
    '011/model.onnx': 'ignored by Triton',
    'café #1.txt': 'cat\r\ndog\r\n',
  });
  const { dir, settings, model, losses, stderr } = await imported(source);
  expect(settings).toEqual({
    minWorkers: 3,
    maxWorkers: 3,
    batchSize: 16,
    maxBatchDelay: 3,
    jobQueueSize: 50,
    deviceType: 'cpu',
    handler: { labels: { y: 'index_to_name.json' } },
    node: { threads: 1 },
  });
  expect(model).toMatchObject({ modelName: 'affine', modelVersion: '10', handler: 'base_handler' });
  expect(JSON.parse(textOf(dir, 'index_to_name.json'))).toEqual({ 0: 'cat', 1: 'dog' });
  expect(losses).toEqual([
    'dynamic_batching.preferred_batch_size (line 16)',
    'dynamic_batching.preferred_batch_size (line 17)',
    'the parameter execution_mode (line 22)',
    'response_cache (line 23)',
    'from_the_future (line 24)',
    'the other versions: 1, 9',
    'the file 011',
    'the file 10/notes.md',
  ]);
  expect(stderr).toBe('');
  expect(json(await (await serve(dir)).one(rest({ x: [[1, 1]] })))).toEqual({ y: [[4, 6]] });
});

test.each([
  ['', { batchSize: 4, maxBatchDelay: 1, minWorkers: 1 }],
  ['instance_group { kind: KIND_CPU }', { minWorkers: 2 }],
  [
    'instance_group [{ count: 2 kind: KIND_GPU gpus: [1, 3] }, { passive: true }]',
    { maxWorkers: 4, deviceType: 'gpu', deviceIds: [1, 3] },
  ],
  [
    'input { name: "x" data_type: TYPE_FP32 dims: [-1, 2] } output { name: "y" data_type: TYPE_FP32 dims: [-1, 2] }',
    { batchSize: 1, handler: { stack: false } },
  ],
])("Triton's defaults apply to: %s", async (config, settings) => {
  expect((await imported(affine(config))).settings).toMatchObject(settings);
});

test('the version is the latest that the policy serves, or the one asked for', async () => {
  const source = folderWith({
    'config.pbtxt':
      'default_model_filename: "net.onnx" version_policy { specific { versions: [1, 2] } }',
    '1/net.onnx': 'old',
    '2/net.onnx': { copy: join(AFFINE, 'model.onnx') },
    '3/net.onnx': { copy: fixture('models/affine-external') },
  });
  expect((await imported(source)).model.modelVersion).toBe('2');
  const { dir, model } = await imported(source, '--model-version', '3', '--name', 'mine');
  expect(model).toMatchObject({ modelVersion: '3', modelName: 'mine' });
  expect(filesIn(dir)).toContain('weights.dat');
});

test('a reshape, a missing label file and a wrong type are each reported', async () => {
  const { losses, stderr } = await imported(
    affine(`input { name: "x" data_type: TYPE_FP32 dims: 2 reshape { shape: [1, 2] } }
      output { name: "y" data_type: TYPE_FP64 dims: [-1, 2] label_filename: "gone.txt" }`),
  );
  expect(losses).toEqual([
    'the reshape of the input x: it is [1, 2] here, not [2]',
    'the labels of y: gone.txt does not exist',
  ]);
  expect(stderr).toContain('y is TYPE_FP32 [-1, 2] in the model, and TYPE_FP64');
});

test.runIf(hasSharedData)(
  'a sequence model says which inputs the client must now send',
  async () => {
    const { losses } = await imported(sharedData('triton/examples/simple_sequence'));
    expect(losses).toEqual([
      'sequence_batching: each request stands alone, and must send START, READY itself',
    ]);
  },
);

test('after a round trip, classification answers as Triton 2.51 did', async () => {
  const { repo } = await exported(
    onnx('two-heads'),
    '--labels',
    fileWith('labels.txt', 'cat\ndog\nbird\n'),
  );
  const worker = await serve((await imported(join(repo, 'two-heads'))).dir);
  const ask = (...outputs) =>
    worker.one(
      rest({
        inputs: [{ name: 'y', datatype: 'FP32', shape: [2, 2], data: [1, 0.5, -1, 3] }],
        outputs: outputs.map(([name, classification]) => ({
          name,
          parameters: { classification },
        })),
      }),
    );
  expect(json(await ask(['scores', 2], ['signs', 5])).outputs).toEqual([
    {
      name: 'scores',
      datatype: 'BYTES',
      shape: [2, 2],
      data: ['3.000000:2:bird', '1.000000:0:cat', '4.000000:2:bird', '3.000000:1:dog'],
    },
    {
      name: 'signs',
      datatype: 'BYTES',
      shape: [2, 2],
      data: ['-0.500000:1', '-1.000000:0', '1.000000:0', '-3.000000:1'],
    },
  ]);
  expect(
    (
      await worker.one(
        rest({
          inputs: [{ name: 'y', shape: [1, 2], data: [1, 1] }],
          outputs: [{ name: 'scores', parameters: { classification: -1 } }],
        }),
      )
    ).status,
  ).toBe(400);
});

test("without handler.labels a model's own labels are used, and a wrong entry fails the load", async () => {
  const model = (config) =>
    modelDir({
      from: 'affine',
      handler: 'base_handler',
      config,
      files: { 'index_to_name.json': '{"1": "dog"}' },
    });
  const request = rest({
    inputs: [{ name: 'x', shape: [1, 2], data: [1, 1] }],
    outputs: [{ name: 'y', parameters: { classification: 1 } }],
  });
  expect(json(await (await serve(model(undefined))).one(request)).outputs[0].data).toEqual([
    '6.000000:1:dog',
  ]);
  const { loaded } = await startWorker(model({ handler: { labels: { y: 'gone.json' } } }));
  expect(loaded.message).toContain('handler.labels must be');
});

test.each([
  ['config.pbtxt: line 2: expected } to close', () => affine('input {\nname: "x"')],
  ['line 1: max_batch_size must be 0 or more, not -4', () => affine('max_batch_size: -4')],
  ['max_batch_size must be at most 2147483647', () => affine('max_batch_size: 2147483648')],
  ['count must be 0 or more, not -2', () => affine('instance_group { count: -2 }')],
  ['gpus must be 0 or more, not -1', () => affine('instance_group { gpus: [0, -1] }')],
  [
    'microseconds must be 0 or more',
    () => affine('dynamic_batching { max_queue_delay_microseconds: -1 }'),
  ],
  [
    'max_queue_size must be 0 or more',
    () => affine('dynamic_batching { default_queue_policy { max_queue_size: -1 } }'),
  ],
  [
    'num_versions must be 0 or more',
    () => affine('version_policy { latest { num_versions: -1 } }'),
  ],
  ['is for the pytorch backend', () => affine('platform: "pytorch_libtorch"')],
  [
    'Import each of its ONNX models: a',
    () => affine('platform: "ensemble" ensemble_scheduling { step { model_name: "a" } }'),
  ],
  ['name one of its models: m', () => folderWith({ 'm/1/model.onnx': '' })],
  ['is for the tensorrt backend', () => folderWith({ '1/model.plan': '' })],
  ['has no version folder', () => folderWith({ 'config.pbtxt': '' })],
  ['2/model.onnx', () => affine('', { '2/model.pt': '' })],
  ['no version that its policy names', () => affine('version_policy { specific { versions: 4 } }')],
])('refused: %s', async (message, source) => {
  const out = join(folderWith(), 'out');
  expect(await triton('import', source(), '--out', out)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(message),
  });
  expect(existsSync(out)).toBe(false);
});

test('a folder that holds something is not written to', async () => {
  const out = folderWith({ 'model.onnx': 'mine' });
  expect((await triton('import', affine(''), '--out', out)).stderr).toContain(
    'not an empty folder',
  );
  expect(textOf(out, 'model.onnx')).toBe('mine');
});

test('an empty folder may be named through a link', async () => {
  const [real, link] = [folderWith(), join(folderWith(), 'link')];
  symlinkSync(real, link);
  await ran('import', affine(''), '--out', link);
  expect(filesIn(real)).toContain('model.onnx');
});
