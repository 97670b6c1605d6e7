import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { folderWith, hasSharedData, sharedData } from '../support/files.js';
import { largestDifference, orderedScores } from '../support/numbers.js';
import { exported, pipeline, script } from '../support/real-models.js';
import { archiver } from '../support/torchserve.js';
import { json, rest, serve } from '../support/worker.js';

const KITTEN = sharedData('images/kitten.jpg');
const answerOf = async ({ dir }) => (await serve(dir)).one(rest(readFileSync(KITTEN)));

function expectSameClasses(response, theirs) {
  const ours = orderedScores(response.body);
  expect(ours.map(([label]) => label)).toEqual(theirs.map(([label]) => label));
  expect(
    largestDifference(
      ours.map(([, score]) => score),
      theirs.map(([, score]) => score),
    ),
  ).toBeLessThan(0.02);
}

function expectSameDetections(response, theirs) {
  const partsOf = ({ score, ...rest }) => ({
    score,
    label: Object.keys(rest)[0],
    box: Object.values(rest)[0],
  });
  const [ours, expected] = [json(response).map(partsOf), theirs.map(partsOf)];
  expect(expected.length).toBeGreaterThan(0);
  expect(ours.map(({ label }) => label)).toEqual(expected.map(({ label }) => label));
  ours.forEach(({ score, box }, at) => {
    expect(Math.abs(score - expected[at].score)).toBeLessThan(0.02);
    expect(largestDifference(box, expected[at].box)).toBeLessThan(2);
  });
}

describe.runIf(hasSharedData)('on a photo', () => {
  test("ResNet-50 gives the pipeline's classes", async () => {
    const [theirs] = await pipeline('image-classification', 'microsoft/resnet-50', [[KITTEN, {}]]);
    expectSameClasses(
      await answerOf(await exported('microsoft/resnet-50')),
      theirs.map(({ label, score }) => [label, score]),
    );
  });

  test("DETR gives the pipeline's detections", async () => {
    const [theirs] = await pipeline('object-detection', 'facebook/detr-resnet-50', [[KITTEN, {}]]);
    const expected = theirs.map(({ label, score, box }) => ({
      [label]: Object.values(box),
      score,
    }));
    expectSameDetections(await answerOf(await exported('facebook/detr-resnet-50')), expected);
  });

  test("a TorchScript classifier gives TorchServe's classes", async () => {
    const dir = folderWith();
    const theirs = await script('torchvision_models.py', 'image_classifier', dir, KITTEN);
    const model = await exported(join(dir, 'weights.pt'), '--input-shape', '1,3,224,224');
    expect(model.difference).toBeLessThan(1e-3);
    expectSameClasses(
      await answerOf(model),
      Object.entries<number>(theirs).sort((a, b) => b[1] - a[1]),
    );
  });

  test("a detector from inside a .mar gives TorchServe's detections", async () => {
    const dir = folderWith();
    const theirs = await script('torchvision_models.py', 'object_detector', dir, KITTEN);
    await archiver(
      dir,
      'rcnn',
      [
        '--handler',
        'object_detector',
        '--model-file',
        'model.py',
        '--serialized-file',
        'weights.pth',
      ],
      dir,
    );
    expectSameDetections(
      await answerOf(await exported(join(dir, 'rcnn.mar'), '--input-shape', '1,3,400,500')),
      theirs,
    );
  });

  test("a segmenter's class and state dict give TorchServe's classes and probabilities", async () => {
    const dir = folderWith();
    const theirs = (await script('torchvision_models.py', 'image_segmenter', dir, KITTEN)).flat();
    const answer = json(
      await answerOf(
        await exported(
          join(dir, 'weights.pth'),
          '--model-file',
          join(dir, 'model.py'),
          '--input-shape',
          '1,3,224,224',
        ),
      ),
    );
    const ours = answer.flat();
    expect([answer.length, ours.length]).toEqual([224, theirs.length]);
    expect(new Set(theirs.map(([label]) => label)).size).toBeGreaterThan(1);
    const agreeing = ours.filter(([label], at) => label === theirs[at][0]);
    expect(agreeing.length / ours.length).toBeGreaterThan(0.995);
    // Another class may win only where Python itself has it level with its own.
    const probabilities = JSON.parse(readFileSync(join(dir, 'probabilities.json'), 'utf8'));
    expect(ours.filter(([label], at) => theirs[at][1] - probabilities[at][label] > 0.02)).toEqual(
      [],
    );
    expect(
      largestDifference(
        ours.map(([, score]) => score),
        theirs.map(([, score]) => score),
      ),
    ).toBeLessThan(0.02);
  });
});
