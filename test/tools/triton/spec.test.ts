import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { writeSpec } from '../../../src/tools/triton/spec/models.js';
import { fixture, folderWith, ROOT } from '../../support/files.js';
import { configOf, filesIn, fileWith, ran, tensor, textOf } from './commands.js';

const strings = (values) =>
  Object.fromEntries(Object.entries(values).map(([key, value]) => [key, { string_value: value }]));
const column = (name, type) => tensor(name, type, [-1, 1]);
const genres = (type) => [column('genres__values', type), column('genres__nnzs', 'INT64')];
const HUGECTR = [
  tensor('DES', 'FP32', [-1]),
  tensor('CATCOLUMN', 'INT64', [-1]),
  tensor('ROWINDEX', 'INT32', [-1]),
];
const python_module = 'nvtabular.inference.triton.model';
const written = (spec, out = folderWith()) => (
  writeSpec(fileWith('spec.yaml', spec), { out }),
  out
);

const repo = folderWith();
let stdout;
beforeAll(async () => {
  ({ stdout } = await ran('config', fixture('triton/spec.yaml'), '--out', repo));
});

test('TensorFlow', () => {
  expect(configOf(repo, 'movies_tf')).toEqual({
    name: 'movies_tf',
    backend: 'tensorflow',
    platform: 'tensorflow_savedmodel',
    max_batch_size: 0,
    input: [column('user', 'INT64'), column('age', 'FP32'), ...genres('INT64')],
    output: [tensor('dense_3', 'FP32', [-1, 5])],
  });
  expect(stdout).toContain(`needs ${repo}/movies_tf/1/model.savedmodel`);
});

test('PyTorch', () => {
  expect(configOf(repo, 'movies_pt')).toMatchObject({
    backend: 'python',
    output: [tensor('output', 'FP32', [-1, 7])],
  });
  expect(JSON.parse(textOf(repo, 'movies_pt/1/model_info.json'))).toEqual({
    sparse_max: { genres: 20 },
    use_fix_dtypes: true,
  });
});

test('NVTabular', () => {
  expect(configOf(repo, 'movies_nvt')).toMatchObject({
    backend: 'python',
    input: [column('user', 'STRING'), column('age', 'INT32'), ...genres('STRING')],
    parameters: strings({ python_module, output_model: 'tensorflow' }),
  });
});

test('NVTabular that feeds HugeCTR', () => {
  expect(configOf(repo, 'clicks_nvt')).toEqual({
    name: 'clicks_nvt',
    backend: 'nvtabular',
    max_batch_size: 64,
    input: [tensor('I1', 'FP32', [-1]), tensor('C1', 'INT32', [-1])],
    output: HUGECTR,
    instance_group: [{ kind: 'KIND_CPU' }],
    parameters: strings({ python_module, output_model: 'hugectr' }),
  });
});

test('HugeCTR', () => {
  expect(configOf(repo, 'clicks')).toEqual({
    name: 'clicks',
    backend: 'hugectr',
    max_batch_size: 64,
    input: HUGECTR,
    output: [tensor('OUTPUT0', 'FP32', [-1]), tensor('OUTPUT1', 'FP32', [-1])],
    instance_group: [{ count: 1, kind: 'KIND_GPU', gpus: [0] }],
    parameters: strings({
      config: '/models/clicks/1/dlrm.json',
      gpucache: 'true',
      gpucacheper: '0.5',
      label_dim: '1',
      slots: '26',
      des_feature_num: '13',
      cat_feature_num: '26',
      max_nnz: '2',
      embedding_vector_size: '128',
      embeddingkey_long_type: 'true',
    }),
  });
});

test('a spec may be one model, with batching, instances and parameters', () => {
  const out =
    written(`name: m\nkind: TensorFlow\nversion: 3\nmax_batch_size: 8\nversion_policy: latest:2
instances: {count: 2, gpus: [1]}\nparameters: {<<: {TF_NUM_INTRA_THREADS: 2}, scale: 1.0}
inputs: [{name: no, dtype: torch.long}]\noutputs: {on: TYPE_FP16}`);
  expect(configOf(out, 'm')).toMatchObject({
    input: [tensor('no', 'INT64', [1])],
    output: [tensor('on', 'FP16', [1])],
    dynamic_batching: {},
    version_policy: { latest: { num_versions: 2 } },
    instance_group: [{ count: 2, kind: 'KIND_GPU', gpus: [1] }],
    parameters: strings({ TF_NUM_INTRA_THREADS: '2', scale: '1.0' }),
  });
  expect(readdirSync(join(out, 'm'))).toEqual(['3', 'config.pbtxt']);
});

const TF = 'name: m\nkind: tensorflow\ninputs: {a: int32}\n';

test('a second run keeps the weights, and the config that it replaces', () => {
  const out = folderWith({ 'm/4/model.savedmodel/saved_model.pb': '', 'm/config.pbtxt': '# mine' });
  for (const type of ['bool', 'bool', 'int8']) written(`${TF}outputs: {b: ${type}}`, out);
  expect(filesIn(join(out, 'm'))).toEqual([
    '4/model.savedmodel/saved_model.pb',
    'config.pbtxt',
    'config.pbtxt.1.bak',
    'config.pbtxt.2.bak',
  ]);
  expect(textOf(out, 'm/config.pbtxt.1.bak')).toBe('# mine');
});

test.each([
  [TF, 'outputs is missing'],
  [`${TF}outputs: {b: float}`, 'outputs: b: dtype must be bool, string, float16'],
  [
    `${TF}outputs: {b: {dtype: bool, width: 0}}`,
    'width must be a whole number of at least 1, not "0"',
  ],
  [`${TF}outputs: {b/x: bool, b/y: bool}`, 'two outputs would be named b'],
  [`${TF}outputs:\n  b: bool\n  b: int8`, 'duplicated mapping key'],
  [`${TF}outputs: {b: bool}\nmax_batch: 4`, 'max_batch is not a key here'],
  [`${TF}outputs: {b: {dtype: bool, list: true}}\nmax_batch_size: 4`, 'cannot batch it'],
  [
    'name: m\nkind: pytorch\ninputs: {a: int32}\noutput: float32\nsparse_max: {a: 3}',
    'a is not a list column',
  ],
  ['name: m\nkind: hugectr\nconfig: c.json\nlabel_dim: 1', 'slots is missing'],
  ['name: m\nkind: hugectr\ngpucacheper: 50', 'gpucacheper must be a number from 0 to 1'],
  ['name: ../m', 'must start with a letter or digit'],
  [
    `${textOf(fixture('triton/spec.yaml'))}  - {name: late, kind: onnx}`,
    'model late: kind must be one of',
  ],
])('a faulty spec writes nothing: %#', (spec, message) => {
  const out = folderWith();
  expect(() => written(spec, out)).toThrow(message);
  expect(readdirSync(out)).toEqual([]);
});

test("the docs' spec makes the docs' ensemble", async () => {
  const page = textOf(ROOT, 'docs/reference/triton.md');
  const out = written(/```yaml\n(# spec\.yaml\n.*?)```/s.exec(page)[1]);
  const { stdout } = await ran(
    'ensemble',
    out,
    .../triton ensemble models (.*)/.exec(page)[1].split(' '),
  );
  expect(stdout).toContain('takes user, genres__values, genres__nnzs and gives dense_3');
});
