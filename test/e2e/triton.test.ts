// Our configs beside tritonclient's reading of them, and Triton's examples behind TorchServe.

import { basename, join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { parseConfig } from '../../src/tools/triton/pbtxt/config-read.js';
import { pack, postJson } from '../support/command.js';
import { fixture, folderWith, hasSharedData, sharedData } from '../support/files.js';
import { python, startStock } from '../support/torchserve.js';
import {
  AFFINE,
  filesIn,
  fileWith,
  mockTrtexec,
  onnx,
  ran,
  textOf,
} from '../tools/triton/commands.js';

const configsIn = (dir) =>
  filesIn(dir)
    .filter((name) => /(config\.pbtxt|expected)$/.test(name))
    .map((name) => join(dir, name));

/** Protobuf does not tell a field that has its default from one that is absent. */
const withoutDefaults = (config) =>
  JSON.parse(JSON.stringify(config), function (_, value) {
    return !Array.isArray(this) && [0, '', 'KIND_AUTO', 'CONTROL_SEQUENCE_START'].includes(value)
      ? undefined
      : value;
  });

async function expectSameValues(paths) {
  const ours = paths.map((path) => withoutDefaults(parseConfig(textOf(path)).config));
  expect(ours).toEqual(await python('triton_configs.py', ...paths));
}

test('every kind of config that we write parses with ModelConfig, to the values that we read', async () => {
  const repo = folderWith();
  const exportAs = (name, model, ...flags) =>
    ran('export', model, '--out', repo, '--name', name, ...flags);
  const odd =
    'name: odd\nkind: tensorflow\ninputs: {"é \\" \\\\ \\n\\u2028": int8}\noutputs: {b: bool}';
  await Promise.all([
    exportAs(
      'a',
      AFFINE,
      '--tensorrt',
      'fp32,fp16',
      '--no-trtexec',
      '--version-policy',
      'all',
      '--gpus',
      '0,1',
    ),
    exportAs(
      'b',
      onnx('two-heads'),
      '--tensorrt',
      'fp32,fp16',
      '--trtexec',
      mockTrtexec().file,
      '--labels',
      fileWith('l.txt', 'a\nb\nc'),
    ),
    exportAs('rows', onnx('rows'), '--version-policy', 'specific:1,2', '--instance-kind', 'auto'),
    exportAs('mixed', onnx('mixed'), '--version-policy', 'latest:2'),
    exportAs('types', fixture('models/every-type')),
    ran('config', fixture('triton/spec.yaml'), '--out', repo),
    ran('config', fileWith('odd.yaml', odd), '--out', repo),
  ]);
  await exportAs('a', AFFINE, '--max-queue-delay-us', '100', '--instance-kind', 'cpu');
  for (const steps of [
    ['a', 'b'],
    ['movies_nvt', 'movies_tf'],
    ['clicks_nvt', 'clicks'],
  ])
    await ran('ensemble', repo, '--name', steps.join('-'), ...steps);
  expect(configsIn(repo)).toHaveLength(18);
  await expectSameValues(configsIn(repo));
});

test('the config of many spellings reads as ModelConfig reads it', async () => {
  await expectSameValues([
    fileWith(
      'config.pbtxt',
      textOf(fixture('triton/config.pbtxt')).replace(/^response_cache.*/m, ''),
    ),
  ]);
});

describe.runIf(hasSharedData)("Triton's own", () => {
  test('19 configs and 2 derived ones read to the same values', async () => {
    expect(configsIn(sharedData('triton'))).toHaveLength(21);
    await expectSameValues(configsIn(sharedData('triton')));
  });

  describe('examples, imported', () => {
    const EXAMPLES = [
      ['simple', 'INT32', Number],
      ['simple_int8', 'INT8', Number],
      ['simple_string', 'BYTES', String],
    ];
    let frontend;
    beforeAll(async () => {
      const [store, work] = [folderWith(), folderWith()];
      const onGpus = folderWith({
        1: { copy: AFFINE },
        'config.pbtxt':
          'name: "gpus" max_batch_size: 5 dynamic_batching { max_queue_delay_microseconds: 7000 } instance_group { kind: KIND_GPU gpus: [0, 1] }',
      });
      for (const source of [
        ...EXAMPLES.map(([name]) => sharedData(`triton/examples/${name}`)),
        onGpus,
      ]) {
        await ran('import', source, '--out', join(work, basename(source)));
        await pack([join(work, basename(source)), '--export-path', store]);
      }
      frontend = await startStock(store);
    });
    const predict = async (name, body) =>
      (await postJson(`${frontend.inference}/predictions/${name}`, body)).json();

    test.each(EXAMPLES)('%s adds and subtracts', async (name, datatype, as) => {
      const row = (value) => Array.from({ length: 16 }, (_, index) => as(value(index)));
      const numbers = [-3, 1, 2, 40];
      const answers = await Promise.all(
        numbers.map((n) => predict(name, { INPUT0: [row((i) => i)], INPUT1: [row(() => n)] })),
      );
      expect(answers).toEqual(
        numbers.map((n) => ({ OUTPUT0: [row((i) => i + n)], OUTPUT1: [row((i) => i - n)] })),
      );

      const v2 = (name, value) => ({ name, datatype, shape: [1, 16], data: row(value) });
      const { outputs } = await predict(name, {
        inputs: [v2('INPUT0', (i) => 3 * i), v2('INPUT1', (i) => i)],
      });
      expect(outputs).toEqual([v2('OUTPUT0', (i) => 4 * i), v2('OUTPUT1', (i) => 2 * i)]);
    });

    test('the frontend takes up the settings, and serves a GPU model where there is no GPU', async () => {
      const described = async (name) =>
        (await (await fetch(`${frontend.management}/models/${name}`)).json())[0];
      expect(await described('simple')).toMatchObject({
        modelVersion: '1',
        batchSize: 8,
        maxBatchDelay: 1,
        minWorkers: 1,
      });
      expect(await described('gpus')).toMatchObject({
        batchSize: 5,
        maxBatchDelay: 7,
        minWorkers: 2,
      });
      expect(await predict('gpus', { x: [[1, 1]] })).toEqual({ y: [[4, 6]] });
    });
  });
});
