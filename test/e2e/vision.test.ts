// Archives from torch-model-archiver, unchanged, under `start`: it routes ONNX to Node and the rest to Python.

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { outputOf, startServer } from '../support/command.js';
import { fixture, folderWith, hasSharedData, sharedData } from '../support/files.js';
import { largestDifference, orderedScores } from '../support/numbers.js';
import { archiver, frontendFolder, PYTHON, python } from '../support/torchserve.js';

describe.runIf(hasSharedData)('image_classifier', () => {
  let frontend;
  const classify = async (model, path) =>
    orderedScores(
      await (
        await fetch(`${frontend.inference}/predictions/${model}`, {
          method: 'PUT',
          body: readFileSync(path),
        })
      ).text(),
    );

  beforeAll(async () => {
    const [store, work] = [
      folderWith(),
      folderWith({ 'batches.yaml': 'batchSize: 10\nmaxBatchDelay: 1000\n' }),
    ];
    await python('resnet.py', work);
    const common = [
      '--handler',
      'image_classifier',
      '--extra-files',
      sharedData('images/index_to_name.json'),
    ];
    await archiver(store, 'torch', [...common, '--serialized-file', join(work, 'model.pt')]);
    await archiver(store, 'onnx', [...common, '--serialized-file', join(work, 'model.onnx')]);
    await archiver(store, 'mnist', [
      '--handler',
      'image_classifier',
      '--serialized-file',
      sharedData('mnist/mnist.onnx'),
      '-c',
      join(work, 'batches.yaml'),
    ]);
    frontend = await frontendFolder();
    await startServer(
      ['start', '--ncs', '--dt', '--python', PYTHON, '--model-store', store, '--models', 'all'],
      { cwd: frontend.dir, env: frontend.env },
    );
  });

  test('the ONNX archive runs on Node, and the TorchScript one on Python', async () => {
    const commandOf = async (model) =>
      outputOf('ps', ['-o', 'args=', '-p', String((await frontend.workersOf(model))[0].pid)]);
    expect(await commandOf('onnx')).toContain('torchserve-node.js worker');
    expect(await commandOf('torch')).toContain('model_service_worker.py');
  });

  test("MNIST, whose batch is fixed at 1, gives the digits of Python's ONNX Runtime for a batch of ten", async () => {
    const expected = await python('digits.py', sharedData('mnist'));
    const answers = await Promise.all(
      expected.map((_, digit) => classify('mnist', sharedData(`mnist/${digit}.png`))),
    );
    answers.forEach((scores, digit) => {
      expect(Number(scores[0][0])).toBe(expected[digit].indexOf(Math.max(...expected[digit])));
      for (const [label, score] of scores) expect(score).toBeCloseTo(expected[digit][label], 5);
    });
  });

  test.each([
    sharedData('images/kitten.jpg'),
    fixture('images/tall.jpg'),
    fixture('images/small.png'),
  ])("a ResNet answers as TorchServe's own handler does: %#", async (path) => {
    const [ours, theirs] = [await classify('onnx', path), await classify('torch', path)];
    expect(theirs).toHaveLength(5);
    expect(ours.map(([label]) => label)).toEqual(theirs.map(([label]) => label));
    expect(
      largestDifference(
        ours.map(([, score]) => score),
        theirs.map(([, score]) => score),
      ),
    ).toBeLessThan(0.005);
  });
});
