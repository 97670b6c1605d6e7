import { readFileSync } from 'node:fs';
import { beforeAll, describe, expect, test } from 'vitest';
import { fixture, modelDir, readFixture } from '../support/files.js';
import { withNumbersWithin } from '../support/numbers.js';
import { json, rest, serve, startWorker } from '../support/worker.js';

const vision = readFixture('vision.json');
const picture = (name) => rest(readFileSync(fixture(`images/${name}`)));
/** Corners are in pixels. */
const closeTo = (detections) =>
  detections.map((found) => ({
    ...withNumbersWithin(0.005, found),
    score: withNumbersWithin(1e-4, found.score),
  }));
const detector = (from, config = undefined) =>
  modelDir({ from, handler: 'object_detector', config });

describe.each(['faster-rcnn', 'detr'])('%s', (from) => {
  const python = vision[from];
  const names = Object.keys(python);
  const expected = (name) => closeTo(python[name]);
  let worker;
  beforeAll(async () => {
    worker = await serve(detector(from));
  });

  test.each(names)("finds in %s what Python finds, in that picture's pixels", async (name) => {
    expect(python[name]).not.toEqual([]);
    expect(json(await worker.one(picture(name)))).toEqual(expected(name));
  });

  test('answers each picture of a batch with its own detections, and text with a 400', async () => {
    const { responses } = await worker.predict(rest('a cat'), ...names.map(picture));
    expect(responses.map(json)).toEqual([
      expect.objectContaining({ code: 400 }),
      ...names.map(expected),
    ]);
  });

  test('leaves out what scores below handler.threshold', async () => {
    const threshold = 0.6;
    const kept = python['wide.jpg'].filter(({ score }) => score >= threshold);
    expect(kept).not.toEqual(python['wide.jpg']);
    const strict = await serve(detector(from, { handler: { threshold } }));
    expect(json(await strict.one(picture('wide.jpg')))).toEqual(closeTo(kept));
  });
});

test('a model with neither form of outputs fails the load', async () => {
  expect((await startWorker(detector('classifier'))).loaded.message).toMatch(
    /boxes, labels and scores, or logits and pred_boxes/,
  );
});
