// Triton itself, from the nvidia-pytriton wheel. That has only the Python backend, so a Python
// model stands in for the ONNX one. docs/reference/triton.md says how to run this.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { copyFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { outputOf, postJson } from '../support/command.js';
import { fixture, folderWith, ROOT } from '../support/files.js';
import { frontendFolder } from '../support/torchserve.js';
import { AFFINE, fileWith, onnx, ran } from '../tools/triton/commands.js';

const STAND_IN = join(ROOT, 'test/e2e/triton_stand_in.py');
const FACTS =
  "import sys, sysconfig as s; print(s.get_path('purelib'), sys.base_prefix, s.get_python_version(), sep='\\n')";

describe.runIf(process.env.PYTRITON_PYTHON)('Triton serves', () => {
  let url, server, exit;
  afterAll(() => (server?.kill(), exit));
  const infer = async (model, inputs, outputs = undefined) => {
    const tensors = inputs.map(([name, datatype, shape, data]) => ({
      name,
      datatype,
      shape,
      data,
    }));
    const reply = await (
      await postJson(`${url}/v2/models/${model}/infer`, { inputs: tensors, outputs })
    ).json();
    return reply.outputs?.[0].data ?? reply;
  };

  beforeAll(async () => {
    const repo = folderWith();
    await ran('export', fixture('models/affine-external'), '--out', repo, '--name', 'affine');
    await ran('export', AFFINE, '--out', repo, '--version-policy', 'all');
    await ran('export', onnx('rows'), '--out', repo);
    await ran(
      'export',
      onnx('two-heads'),
      '--out',
      repo,
      '--labels',
      fileWith('l.txt', 'cat\ndog\nbird'),
    );
    await ran('config', fixture('triton/spec.yaml'), '--out', repo);
    await ran('ensemble', repo, '--name', 'chain', 'affine', 'two-heads');
    await ran('ensemble', repo, '--name', 'movies', 'movies_nvt', 'movies_pt');
    for (const name of ['movies_nvt', 'movies_pt'])
      copyFileSync(STAND_IN, join(repo, name, '1/model.py'));

    const [packages, home, version] = (
      await outputOf(process.env.PYTRITON_PYTHON, ['-c', FACTS])
    ).split('\n');
    const triton = join(packages, 'pytriton/tritonserver');
    const stub = 'triton_python_backend_stub';
    const backends = folderWith({
      python: { copy: join(triton, 'backends/python') },
      [`python/${stub}`]: { copy: join(triton, 'python_backend_stubs', version, stub) },
      'onnxruntime/model.py': { copy: STAND_IN },
    });
    url = (await frontendFolder()).inference;
    const flags = [
      `--model-repository=${repo}`,
      `--backend-directory=${backends}`,
      '--model-control-mode=explicit',
      ...['rows', 'chain', 'movies'].map((name) => `--load-model=${name}`),
      '--http-address=127.0.0.1',
      `--http-port=${new URL(url).port}`,
      '--allow-grpc=false',
      '--allow-metrics=false',
    ];
    const libraries = `${packages}/nvidia_pytriton.libs:${home}/lib`;
    server = spawn(join(triton, 'bin/tritonserver'), flags, {
      env: {
        ...process.env,
        LD_LIBRARY_PATH: libraries,
        PYTHONHOME: home,
        STAND_IN_PACKAGES: packages,
      },
    });
    exit = once(server, 'exit');
    let log = '';
    for (const stream of [server.stdout, server.stderr])
      stream.on('data', (chunk) => (log += chunk));
    while (!(await fetch(`${url}/v2/health/ready`).catch(() => undefined))?.ok) {
      if (server.exitCode !== null || server.signalCode) throw new Error(`Triton stopped:\n${log}`);
      await sleep(100);
    }
  });

  test('both versions of an export, and one value a row', async () => {
    for (const version of [1, 2])
      expect(await infer(`affine/versions/${version}`, [['x', 'FP32', [1, 2], [1, 1]]])).toEqual([
        4, 6,
      ]);
    expect(await infer('rows', [['x', 'FP32', [2, 1], [1, 2]]])).toEqual([-1, -2]);
  });

  test('an ensemble of exports, with its labels', async () => {
    const best = [{ name: 'scores', parameters: { classification: 1 } }];
    expect(await infer('chain', [['x', 'FP32', [1, 2], [1, 1]]], best)).toEqual([
      '20.000000:2:bird',
    ]);
  });

  test("an ensemble of a spec's NVTabular and PyTorch models", async () => {
    const columns = [
      ['user', 'BYTES', 'ann'],
      ['age', 'INT32', 30],
      ['genres__values', 'BYTES', 'drama'],
      ['genres__nnzs', 'INT64', 1],
    ];
    expect(
      await infer(
        'movies',
        columns.map(([name, type, value]) => [name, type, [1, 1], [value]]),
      ),
    ).toEqual(Array(7).fill(1));
  });
});
