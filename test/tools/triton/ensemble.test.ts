import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { fixture, folderWith } from '../../support/files.js';
import { AFFINE, configOf, filesIn, onnx, ran, tensor, triton } from './commands.js';

/** Tensors are given as `name type dims`. */
const step = (size, inputs, outputs) => {
  const side = (key, specs) =>
    specs
      .map((spec) => spec.split(' '))
      .map(
        ([name, type, dims, more = '']) =>
          `${key} { name: "${name}" data_type: TYPE_${type} dims: [${dims}] ${more} }`,
      );
  return [
    'backend: "python"',
    `max_batch_size: ${size}`,
    ...side('input', inputs),
    ...side('output', outputs),
  ].join('\n');
};
const repoOf = (steps) =>
  folderWith(
    Object.fromEntries(Object.entries(steps).map(([name, text]) => [`${name}/config.pbtxt`, text])),
  );
const FIRST = step(8, ['x FP32 4'], ['y FP32 2']);

test('NVTabular feeds a model through _nvt names, and its unused output is reported', async () => {
  const repo = folderWith();
  await ran('config', fixture('triton/spec.yaml'), '--out', repo);
  const { stderr } = await ran('ensemble', repo, '--name', 'movies', 'movies_nvt', 'movies_tf');
  const names = ['user', 'age', 'genres__values', 'genres__nnzs'];
  const mapped = (suffix) => Object.fromEntries(names.map((name) => [name, name + suffix]));
  expect(configOf(repo, 'movies')).toEqual({
    name: 'movies',
    platform: 'ensemble',
    max_batch_size: 0,
    input: configOf(repo, 'movies_nvt').input,
    output: [tensor('dense_3', 'FP32', [-1, 5])],
    ensemble_scheduling: {
      step: [
        {
          model_name: 'movies_nvt',
          model_version: -1,
          input_map: mapped(''),
          output_map: mapped('_nvt'),
        },
        {
          model_name: 'movies_tf',
          model_version: -1,
          input_map: mapped('_nvt'),
          output_map: { dense_3: 'dense_3' },
        },
      ],
    },
  });
  expect(stderr).toBe('warning: the output rating of movies_nvt is not used by a later step\n');
  await ran('ensemble', repo, '--name', 'movies', 'movies_nvt', 'movies_tf');
  expect(filesIn(join(repo, 'movies'))).toEqual(['1/.keep', 'config.pbtxt']);
});

test('ONNX models with no config are read from their files', async () => {
  const repo = folderWith({
    'a/1': { copy: AFFINE },
    'b/1/model.onnx': { copy: onnx('two-heads') },
  });
  await ran('ensemble', repo, '--name', 'e', 'a', 'b');
  const { max_batch_size, output, ensemble_scheduling } = configOf(repo, 'e');
  expect([max_batch_size, output[0], ensemble_scheduling.step[1].input_map]).toEqual([
    4,
    tensor('scores', 'FP32', [3]),
    { y: 'y_a' },
  ]);
});

test('an input is optional only if it is for every step that reads it', async () => {
  const repo = repoOf({
    a: step(8, ['k INT32 1 optional:true', 'seed INT32 1 optional:true'], ['y FP32 2']),
    b: step(8, ['y FP32 2', 'k INT32 1'], ['z FP32 1']),
  });
  await ran('ensemble', repo, '--name', 'e', 'a', 'b');
  expect(configOf(repo, 'e').input.map(({ optional }) => optional)).toEqual([undefined, true]);
});

test('an input comes from any earlier step, under another name, or from the client', async () => {
  const repo = repoOf({
    a: FIRST,
    b: step(4, ['in FP32 -1'], ['z INT8 1']),
    c: step(
      16,
      ['x FP32 4', 'y FP32 2', 'z INT8 1', 'k INT32 1', 'seed INT32 1 optional:true'],
      ['x FP32 1'],
    ),
  });
  await ran('ensemble', repo, '--name', 'e', 'a', 'b', 'c', '--connect', 'y=in', '--input', 'k');
  expect(configOf(repo, 'e')).toMatchObject({
    max_batch_size: 4,
    input: [{ name: 'x' }, { name: 'k' }],
    output: [{ name: 'x_out' }],
  });
  expect(configOf(repo, 'e').ensemble_scheduling.step.map(({ input_map }) => input_map)).toEqual([
    { x: 'x' },
    { in: 'y_a' },
    { x: 'x', y: 'y_a', z: 'z_b', k: 'k' },
  ]);
});

test('a model may be several steps', async () => {
  const repo = repoOf({ a: FIRST, b: step(8, ['y FP32 2'], ['y FP32 2']) });
  await ran('ensemble', repo, '--name', 'e', 'a', 'b', 'b', 'b');
  expect(
    configOf(repo, 'e').ensemble_scheduling.step.map(({ output_map }) => output_map.y),
  ).toEqual(['y_a', 'y_b', 'y_b_2', 'y']);
});

test('if one step does not batch, the ensemble has full shapes', async () => {
  const repo = repoOf({ a: FIRST, b: step(0, ['y FP32 -1,2'], ['z FP32 3']) });
  await ran('ensemble', repo, '--name', 'e', 'a', 'b');
  expect(configOf(repo, 'e')).toMatchObject({
    max_batch_size: 0,
    input: [{ dims: [-1, 4] }],
    output: [{ dims: [3] }],
  });
});

test.each([
  [
    'b needs the input w, and the steps before it have only x, y',
    step(8, ['w FP32 2'], ['z FP32 1']),
    'e a b',
  ],
  [
    'The types differ: a gives y as TYPE_FP32 [-1, 2], and b takes y as TYPE_INT64',
    step(8, ['y INT64 2'], ['z FP32 1']),
    'e a b',
  ],
  ['The shapes differ', step(8, ['y FP32 3'], ['z FP32 1']), 'e a b'],
  ['The shapes differ', step(8, ['y FP32 2,1'], ['z FP32 1']), 'e a b'],
  ['No later step uses any output of a', FIRST, 'e a b'],
  ['must list its inputs and outputs', 'backend: "python"', 'e a b'],
  ['line 2', '\n}', 'e a b'],
  ['has no model c. It has: a, b.', FIRST, 'e a c'],
  ['for the python backend', FIRST, 'b a'],
  ['one of its own steps', FIRST, 'a a --force'],
  ['No step after the first has an input q', FIRST, 'e a b --connect y=q'],
])('refused: %s', async (message, second, args) => {
  const repo = repoOf({ a: FIRST, b: second });
  expect(await triton('ensemble', repo, '--name', ...args.split(' '))).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(message),
  });
  expect(readdirSync(repo, { recursive: true }).sort()).toEqual([
    'a',
    'a/config.pbtxt',
    'b',
    'b/config.pbtxt',
  ]);
});
