import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { fixture, folderWith, modelDir, readFixture } from '../support/files.js';
import { withNumbersWithin } from '../support/numbers.js';
import { json, rest, serve, startWorker } from '../support/worker.js';

const DIR = fixture('released/image-embedding-1/dino');
const pooled = readFixture('released/image-embedding-1/answers.json')['wide.jpg'];
const picture = () => rest(readFileSync(fixture('images/wide.jpg')));

test("gives the pipeline's pooled vector at length 1, beside a request that fails", async () => {
  const { responses } = await (await serve(DIR)).predict(picture(), rest('no picture'));
  const unit = pooled.map((value) => value / Math.hypot(...pooled));
  expect(json(responses[0])).toEqual(withNumbersWithin(1e-4, unit));
  expect(responses[1].status).toBe(400);
});

test('with normalize off, the vector is left as it is', async () => {
  const dir = folderWith({
    '.': { copy: DIR },
    'model-config.yaml': 'handler: {normalize: false}',
  });
  expect(json(await (await serve(dir)).one(picture()))).toEqual(withNumbersWithin(1e-3, pooled));
});

test('a graph that gives no single vector fails the load', async () => {
  const { loaded } = await startWorker(
    modelDir({ from: 'segmenter', handler: 'image_feature_extraction' }),
  );
  expect(loaded.message).toContain('must give one vector for an image');
});
