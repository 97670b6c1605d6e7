import { chmodSync, existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { cli } from '../../support/command.js';
import { fixture, folderWith } from '../../support/files.js';
import {
  AFFINE,
  configOf,
  exported,
  filesIn,
  mockTrtexec,
  onnx,
  ran,
  tensor,
  textOf,
  triton,
} from './commands.js';

const flagsIn = (...plan) => JSON.parse(textOf(...plan)).slice(2);
const exportWith = (PATH, repo, ...flags) =>
  cli(['triton', 'export', AFFINE, '--out', repo, ...flags], { env: { PATH } });

test('a trtexec on the PATH builds a plan for each precision', async () => {
  const repo = folderWith();
  const { stdout, stderr } = await exportWith(
    mockTrtexec().path,
    repo,
    '--tensorrt',
    'fp32,fp16',
    '--instance-kind',
    'cpu',
  );
  const shapes = ['--minShapes=x:1x2', '--optShapes=x:16x2', '--maxShapes=x:32x2'];
  expect(flagsIn(repo, 'affine_trt_fp32/1/model.plan')).toEqual(shapes);
  expect(flagsIn(repo, 'affine_trt_fp16/1/model.plan')).toEqual([...shapes, '--fp16']);
  expect(JSON.parse(textOf(repo, 'affine_trt_fp16/1/model.plan'))[0]).toBe(
    `--onnx=${AFFINE}/model.onnx`,
  );
  expect(configOf(repo, 'affine_trt_fp16')).toEqual({
    name: 'affine_trt_fp16',
    platform: 'tensorrt_plan',
    backend: 'tensorrt',
    max_batch_size: 32,
    input: [tensor('x', 'FP32', [2])],
    output: [tensor('y', 'FP32', [2])],
    dynamic_batching: {},
    instance_group: [{ count: 1, kind: 'KIND_GPU' }],
  });
  expect(configOf(repo, 'affine').instance_group[0].kind).toBe('KIND_CPU');
  expect([stdout.includes('[I] building'), stderr.includes('[I] building')]).toEqual([false, true]);
});

test('TensorRT 11 gets no --fp16, but the graph that AutoCast wrote', async () => {
  const { file } =
    mockTrtexec(`console.log('&&&& RUNNING TensorRT.trtexec [TensorRT v110000] [b114]');
    const value = (name) => args.find((arg) => arg.startsWith(name))?.slice(name.length);
    if (args.includes('--fp16') || !value('--onnx=')) process.exit(1);
    fs.copyFileSync(value('--onnx='), value('--saveEngine='));`);
  const withPython = (python, repo) => {
    const bin = folderWith({ python3: `#!/bin/sh\n${python}` });
    chmodSync(join(bin, 'python3'), 0o755);
    const flags = ['--out', repo, '--tensorrt', 'fp16', '--trtexec', file];
    return cli(['triton', 'export', AFFINE, ...flags], { env: { PATH: bin } });
  };
  const repo = folderWith();
  expect((await withPython('exit 1', repo)).stderr).toContain('Install nvidia-modelopt');
  await withPython('echo "$2 $7" > "$6"', repo);
  expect(textOf(repo, 'affine_trt_fp16/1/model.plan')).toBe(
    'modelopt.onnx.autocast --keep_io_types\n',
  );
});

test.skipIf(existsSync('/usr/src/tensorrt/bin/trtexec')).each(['fp32', 'fp16'])(
  'with no trtexec, %s uses the accelerator',
  async (precision) => {
    const repo = folderWith();
    const { stderr } = await exportWith(folderWith(), repo, '--tensorrt', precision, '--gpus', '1');
    const { backend, instance_group, optimization } = configOf(repo, `affine_trt_${precision}`);
    expect([backend, instance_group]).toEqual([
      'onnxruntime',
      [{ count: 1, kind: 'KIND_GPU', gpus: [1] }],
    ]);
    expect(optimization.execution_accelerators.gpu_execution_accelerator).toMatchObject([
      { name: 'tensorrt', parameters: { precision_mode: precision.toUpperCase() } },
    ]);
    expect(filesIn(repo)).toContain(`affine_trt_${precision}/1/model.onnx`);
    expect(stderr).toContain('no trtexec');
  },
);

test('a variant added later takes the version and the batch size of its model', async () => {
  const { repo } = await exported(AFFINE, '--max-batch-size', '6');
  await ran('export', AFFINE, '--out', repo, '--tensorrt', 'fp16', '--no-trtexec');
  expect(filesIn(repo).filter((name) => name.endsWith('.onnx'))).toEqual([
    'affine/1/model.onnx',
    'affine/2/model.onnx',
    'affine_trt_fp16/2/model.onnx',
  ]);
  expect(configOf(repo, 'affine_trt_fp16').max_batch_size).toBe(6);
});

test('other varying dimensions take their ranges from flags, and tokens have a default', async () => {
  const plan = [
    '--tensorrt',
    'fp32',
    '--trtexec',
    mockTrtexec().file,
    '--name',
    'm',
    '--max-batch-size',
    '4',
  ];
  const image = await exported(
    onnx('image'),
    ...plan,
    '--tensorrt-dim',
    'height=32,64,96',
    '--tensorrt-dim',
    'pixels:0:3=50',
  );
  expect(flagsIn(image.repo, 'm_trt_fp32/1/model.plan')).toEqual([
    "--minShapes='pixels:0':1x3x32x50",
    "--optShapes='pixels:0':2x3x64x50",
    "--maxShapes='pixels:0':4x3x96x50",
  ]);
  const text = await exported(fixture('models/encoder'), ...plan);
  expect(flagsIn(text.repo, 'm_trt_fp32/1/model.plan')[2]).toBe(
    '--maxShapes=input_ids:4x512,attention_mask:4x512,token_type_ids:4x512',
  );
  expect(text.stderr).toContain('--tensorrt-dim tokens=1,128,512');
  const fixed = await exported(fixture('models/affine-fixed'), ...plan.slice(0, 6));
  expect(flagsIn(fixed.repo, 'm_trt_fp32/1/model.plan')).toEqual([]);
});

test.each([
  ['trtexec failed with exit code 3', AFFINE, 'process.exit(3)', []],
  ['trtexec wrote no plan', AFFINE, '', []],
  ['Give --tensorrt-dim height=MIN,OPT,MAX', onnx('image'), undefined, []],
  ['No input has a varying dimension rows', AFFINE, undefined, ['--tensorrt-dim', 'rows=4']],
  ['must reach from 1 to 32', AFFINE, undefined, ['--tensorrt-dim', 'batch=1,2,4']],
  ['cannot take or give TYPE_FP64', fixture('models/every-type'), undefined, []],
])('nothing is written: %s', async (message, model, body, flags) => {
  const repo = folderWith();
  const result = await triton(
    'export',
    model,
    '--out',
    repo,
    '--tensorrt',
    'fp16',
    '--trtexec',
    mockTrtexec(body).file,
    ...flags,
  );
  expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining(message) });
  expect(readdirSync(repo)).toEqual([]);
});
