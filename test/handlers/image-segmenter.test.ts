import { readFileSync } from 'node:fs';
import { beforeAll, expect, test } from 'vitest';
import { fixture, modelDir, readFixture } from '../support/files.js';
import { withNumbersWithin } from '../support/numbers.js';
import { json, rest, serve, startWorker } from '../support/worker.js';

const python = readFixture('vision.json').segmenter;
const NAMES = Object.keys(python);
const picture = (name) => rest(readFileSync(fixture(`images/${name}`)));
const segmenter = (from) => modelDir({ from, handler: 'image_segmenter' });
const expected = (name) => withNumbersWithin(1e-4, python[name]);
let worker;
beforeAll(async () => {
  worker = await serve(segmenter('segmenter'));
});

test.each(NAMES)("%s gets TorchServe's class and probability for each pixel", async (name) => {
  expect(new Set(python[name].flat().map(([label]) => label)).size).toBeGreaterThan(2);
  expect(json(await worker.one(picture(name)))).toEqual(expected(name));
});

test('each picture of a batch gets its own answer, and text gets a 400', async () => {
  const { responses } = await worker.predict(rest('a cat'), ...NAMES.map(picture));
  expect(responses.map(json)).toEqual([
    expect.objectContaining({ code: 400 }),
    ...NAMES.map(expected),
  ]);
});

test('a model that gives no scores per pixel fails the load', async () => {
  expect((await startWorker(segmenter('classifier'))).loaded.message).toMatch(
    /gives \[batch, classes, height, width]/,
  );
});
