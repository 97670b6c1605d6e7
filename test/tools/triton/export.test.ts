import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { cli, pack } from '../../support/command.js';
import { fixture, folderWith, hasSharedData, modelDir, sharedData } from '../../support/files.js';
import {
  AFFINE,
  configOf,
  exported,
  filesIn,
  fileWith,
  onnx,
  ran,
  tensor,
  textOf,
  triton,
} from './commands.js';

describe('the signature', () => {
  test('a first dimension that varies everywhere becomes dynamic batching', async () => {
    const { repo, stdout } = await exported(AFFINE);
    expect(configOf(repo, 'affine')).toEqual({
      name: 'affine',
      platform: 'onnxruntime_onnx',
      backend: 'onnxruntime',
      max_batch_size: 32,
      input: [tensor('x', 'FP32', [2])],
      output: [tensor('y', 'FP32', [2])],
      dynamic_batching: {},
    });
    expect(readdirSync(repo)).toEqual(['affine']);
    expect(readFileSync(join(repo, 'affine/1/model.onnx'))).toEqual(
      readFileSync(join(AFFINE, 'model.onnx')),
    );
    expect(stdout).toContain('version 1, with batches of up to 32');
  });

  test('otherwise the full shapes stay, and a scalar is [1]', async () => {
    const config = configOf((await exported(onnx('mixed'))).repo, 'mixed');
    expect(config.max_batch_size).toBe(0);
    expect(config.dynamic_batching).toBeUndefined();
    expect(config.input).toEqual([
      tensor('x', 'FP32', [-1, 2]),
      tensor('scale', 'FP32', [1]),
      tensor('bias', 'FP32', [2]),
    ]);
  });

  test('one value a row is reshaped, since dims may not be empty', async () => {
    const { input, output } = configOf((await exported(onnx('rows'))).repo, 'rows');
    expect([...input, ...output]).toEqual(
      ['x', 'y'].map((name) => tensor(name, 'FP32', [1], { reshape: {} })),
    );
  });

  test("an output has the size that the runtime infers, and the file's if the runtime cannot open it", async () => {
    expect(configOf((await exported(onnx('two-heads'))).repo, 'two-heads').output[0].dims).toEqual([
      3,
    ]);
    const { repo, stderr } = await exported(onnx('custom-op'));
    expect(configOf(repo, 'custom-op').output).toEqual([tensor('y', 'BF16', [5])]);
    expect(stderr).toContain('NoSuchOp');
  });

  test('each element type has its Triton name', async () => {
    const { input } = configOf((await exported(fixture('models/every-type'))).repo, 'every-type');
    const renamed = { float: 'FP32', double: 'FP64', float16: 'FP16' };
    expect(input).toHaveLength(13);
    for (const { name, data_type } of input)
      expect(data_type).toBe(`TYPE_${renamed[name] ?? name.toUpperCase()}`);
  });

  test.runIf(hasSharedData).each(['no_config', 'no_config_no_batch'])(
    '%s agrees with what Triton derives',
    async (name) => {
      const source = sharedData(`triton/autocomplete/${name}`);
      const essence = ({ input, output, max_batch_size, dynamic_batching }) => [
        input,
        output,
        max_batch_size > 0,
        !!dynamic_batching,
      ];
      const { repo } = await exported(join(source, '1/model.onnx'), '--name', name);
      const theirs = configOf(folderWith({ 'config.pbtxt': { copy: join(source, 'expected') } }));
      expect(essence(configOf(repo, name))).toEqual(essence(theirs));
    },
  );
});

test('flags set batching, instances and the version policy', async () => {
  const flags =
    '--name m --model-version 7 --max-batch-size 8 --max-queue-delay-us 250 --instance-count 2 --gpus 0,2 --version-policy specific:3,7';
  const { repo } = await exported(AFFINE, ...flags.split(' '));
  expect(filesIn(repo)).toEqual(['m/7/model.onnx', 'm/config.pbtxt']);
  expect(configOf(repo, 'm')).toMatchObject({
    max_batch_size: 8,
    dynamic_batching: { max_queue_delay_microseconds: 250 },
    instance_group: [{ count: 2, kind: 'KIND_GPU', gpus: [0, 2] }],
    version_policy: { specific: { versions: [3, 7] } },
  });
});

test('an archive is exported with its external data', async () => {
  const archive = await pack([
    fixture('models/affine-external'),
    '--model-name',
    'packed',
    '--export-path',
    folderWith(),
  ]);
  expect(filesIn((await exported(archive)).repo)).toEqual([
    'packed/1/model.onnx',
    'packed/1/weights.dat',
    'packed/config.pbtxt',
  ]);
});

test("a bundle's latest version is exported under its own number, with the client's labels", async () => {
  const out = folderWith();
  const bundle = [
    'export',
    fixture('models/text-classification'),
    '--out',
    out,
    '--project',
    'p',
    '--name',
    'mood',
    '--handler',
    'base_handler',
  ];
  await cli([...bundle, '--model-version', '2']);
  await cli([...bundle, '--model-version', '7', '--remote', '--zip']);
  const { repo } = await exported(join(out, 'p/mood'));
  expect(filesIn(repo)).toEqual(['mood/7/model.onnx', 'mood/config.pbtxt', 'mood/labels.txt']);
});

test('a file in another repository is named after its model, not its version', async () => {
  const source = folderWith({ 'net/3/model.onnx': { copy: join(AFFINE, 'model.onnx') } });
  expect(readdirSync((await exported(join(source, 'net/3/model.onnx'))).repo)).toEqual(['net']);
});

describe('labels', () => {
  test('a lone label that fits no output draws no warning', async () => {
    const files = { 'config.json': '{"id2label": {"0": "LABEL_0"}}' };
    expect(
      (await exported(modelDir({ from: 'affine', handler: 'base_handler', files }))).stderr,
    ).toBe('');
  });

  test("the model's own go to the output that has as many classes", async () => {
    const files = {
      'index_to_name.json': '{"1": ["n2", "dog"], "0": ["n1", "cat"]}',
      'handler.py': '',
    };
    const { repo } = await exported(modelDir({ from: 'affine', handler: 'handler.py', files }));
    expect(configOf(repo, 'model').output[0].label_filename).toBe('labels.txt');
    expect(textOf(repo, 'model/labels.txt')).toBe('cat\ndog\n');
  });

  test('a text or JSON file goes to the output that it names or fits', async () => {
    const [text, json] = [
      fileWith('a.txt', '\ufeffcat\r\n\r\nbird \r\n\r\n'),
      fileWith('b.json', '["up", "down"]'),
    ];
    const { repo } = await exported(
      onnx('two-heads'),
      '--labels',
      text,
      '--labels',
      `signs=${json}`,
    );
    const labels = configOf(repo, 'two-heads').output.map((output) =>
      textOf(repo, 'two-heads', output.label_filename),
    );
    expect(labels).toEqual(['cat\n\nbird\n', 'up\ndown\n']);
  });
});

describe('a repository that has the model already', () => {
  const TUNED =
    '# tuned\nmax_batch_size: 12\ndynamic_batching { preserve_ordering: true }\nfuture: 1\n';
  const tuned = (config = TUNED) =>
    folderWith({
      'affine/config.pbtxt': config,
      'affine/9/model.onnx': 'nine',
      'affine/10/model.onnx': 'ten',
      'affine/notes.md': 'mine',
    });

  test('gets the next version, and keeps its config and files', async () => {
    const repo = tuned();
    const before = filesIn(repo);
    await ran('export', AFFINE, '--out', repo);
    expect(filesIn(repo)).toEqual([...before, 'affine/11/model.onnx'].sort());
    expect(textOf(repo, 'affine/config.pbtxt')).toBe(TUNED);
  });

  test('has only what the flags name changed, and keeps the old config', async () => {
    const repo = tuned();
    const { stderr } = await ran(
      'export',
      AFFINE,
      '--out',
      repo,
      '--max-batch-size',
      '64',
      '--max-queue-delay-us',
      '9',
      '--version-policy',
      'specific:9',
    );
    const text = textOf(repo, 'affine/config.pbtxt');
    for (const kept of ['# tuned', 'preserve_ordering: true', 'future: 1'])
      expect(text).toContain(kept);
    expect(configOf(repo, 'affine')).toMatchObject({
      max_batch_size: 64,
      dynamic_batching: { max_queue_delay_microseconds: 9 },
    });
    expect(textOf(repo, 'affine/config.pbtxt.1.bak')).toBe(TUNED);
    expect(stderr).toContain('does not serve version 11');
  });

  test.each([
    ['several instance groups', 'instance_group [{ count: 1 }, { count: 2 }]', '--instance-count'],
    ['batches sequences', 'sequence_batching { }', '--max-queue-delay-us'],
    [
      'prefers batches of 8',
      'max_batch_size: 8 dynamic_batching { preferred_batch_size: 8 }',
      '--max-batch-size',
    ],
  ])('refuses a flag that would break its config: %s', async (message, config, flag) => {
    const repo = tuned(config);
    expect((await triton('export', AFFINE, '--out', repo, flag, '4')).stderr).toContain(message);
    expect(textOf(repo, 'affine/config.pbtxt')).toBe(config);
  });

  test('can have batching turned off', async () => {
    const { repo } = await exported(AFFINE);
    await ran('export', AFFINE, '--out', repo, '--max-batch-size', '0');
    const { max_batch_size, dynamic_batching, input } = configOf(repo, 'affine');
    expect([max_batch_size, dynamic_batching, input[0].dims]).toEqual([0, undefined, [-1, 2]]);
  });

  test('keeps its choice of outputs when batching is turned off, and a reshape is not lost', async () => {
    const heads = (dims) =>
      folderWith({
        'two-heads/config.pbtxt': `max_batch_size: 8 input { name: "y" data_type: TYPE_FP32 ${dims} }
          output { name: "scores" data_type: TYPE_FP32 dims: 3 }`,
      });
    const off = ['export', onnx('two-heads'), '--max-batch-size', '0', '--out'];
    const repo = heads('dims: 2');
    const { stderr } = await ran(...off, repo, '--labels', fileWith('l.txt', 'up\ndown'));
    expect(configOf(repo, 'two-heads').output).toEqual([tensor('scores', 'FP32', [-1, 3])]);
    expect(stderr).toContain('does not list the output signs');
    const reshaped = await triton(...off, heads('dims: [1, 2] reshape { shape: 2 }'));
    expect(reshaped.stderr).toContain('gives y a shape of its own');
  });

  test('has an empty list filled, and a batch size stated that was left to Triton', async () => {
    const repo = tuned('instance_group [ ]');
    await ran('export', AFFINE, '--out', repo, '--instance-count', '2', '--max-batch-size', '4');
    expect(configOf(repo, 'affine')).toEqual({ max_batch_size: 4, instance_group: [{ count: 2 }] });
  });

  test("refuses another backend's model that has no config", async () => {
    const repo = folderWith({ 'affine/1/model.plan': '' });
    expect((await triton('export', AFFINE, '--out', repo)).stderr).toContain(
      'for the tensorrt backend',
    );
    expect(filesIn(repo)).toEqual(['affine/1/model.plan']);
  });

  test('never has a version overwritten, even by force', async () => {
    const repo = tuned();
    const { code, stderr } = await triton(
      'export',
      AFFINE,
      '--out',
      repo,
      '--model-version',
      '9',
      '--force',
    );
    expect([code, textOf(repo, 'affine/9/model.onnx')]).toEqual([1, 'nine']);
    expect(stderr).toContain('never overwritten');
  });

  test('refuses another signature, until forced', async () => {
    const { repo } = await exported(AFFINE);
    const [before, args] = [
      filesIn(repo),
      ['export', fixture('models/half'), '--name', 'affine', '--out', repo],
    ];
    expect((await triton(...args)).stderr).toContain(
      'x is TYPE_FP16 [-1, 2] in the model, and TYPE_FP32 [-1, 2] in the config',
    );
    expect(filesIn(repo)).toEqual(before);
    await ran(...args, '--force');
    expect(configOf(repo, 'affine').input[0].data_type).toBe('TYPE_FP16');
    expect(filesIn(repo)).toEqual(
      [...before, 'affine/2/model.onnx', 'affine/config.pbtxt.1.bak'].sort(),
    );
  });

  test("names the file as its config says, and refuses another backend's model", async () => {
    const repo = tuned('default_model_filename: "net.onnx"');
    await ran('export', AFFINE, '--out', repo);
    expect(filesIn(repo)).toContain('affine/11/net.onnx');
    writeFileSync(join(repo, 'affine/config.pbtxt'), 'platform: "pytorch_libtorch"');
    expect((await triton('export', AFFINE, '--out', repo)).stderr).toContain(
      'for the pytorch backend',
    );
  });
});

test.each([
  [
    1,
    'It does not in scale [], bias [2], though it does in x [-1, 2]',
    () => [onnx('mixed'), '--max-batch-size', '4'],
  ],
  [1, 'The output all is a sequence', () => [onnx('sequence')]],
  [1, 'not a usable ONNX model', () => [fileWith('a.onnx', 'text')]],
  [1, 'holds no .onnx file', () => [folderWith()]],
  [
    1,
    'weights.dat, which is not beside it',
    () => [fileWith('a.onnx', { copy: fixture('models/affine-external/model.onnx') })],
  ],
  [
    1,
    '3 labels, and the output y has 2 classes',
    () => [AFFINE, '--labels', fileWith('l.txt', 'label\na\nb')],
  ],
  [1, 'Say which output', () => [onnx('two-heads'), '--labels', fileWith('l.txt', 'a')]],
  [2, 'latest, latest:N, all', () => [AFFINE, '--version-policy', 'newest']],
  [2, '--gpus cannot be used', () => [AFFINE, '--gpus', '0', '--instance-kind', 'cpu']],
  [2, 'a letter or digit', () => [AFFINE, '--name', '../up']],
  [2, 'a whole number', () => [AFFINE, '--max-batch-size', '1.5']],
])('exit %i, with nothing written: %s', async (code, message, args) => {
  const repo = folderWith();
  expect(await triton('export', ...args(), '--out', repo)).toEqual({
    code,
    stdout: '',
    stderr: expect.stringContaining(message),
  });
  expect(readdirSync(repo)).toEqual([]);
});
