import { readFileSync } from 'node:fs';
import sharp from 'sharp';
import { beforeAll, expect, test } from 'vitest';
import { fixture, modelDir, readFixture } from '../support/files.js';
import { largestDifference, orderedScores } from '../support/numbers.js';
import { json, rest, serve, startWorker } from '../support/worker.js';

const python = readFixture('expected.json').classes;
const image = (name) => readFileSync(fixture(`images/${name}`));
const classifier = (more = {}) =>
  modelDir({ from: 'classifier', handler: 'image_classifier', ...more });
const blank = (width, height) =>
  sharp({ create: { width, height, channels: 3, background: 'grey' }, limitInputPixels: false })
    .png()
    .toBuffer();
let worker;
beforeAll(async () => {
  worker = await serve(classifier());
});

function expectAnswerFor(name, response) {
  const ours = orderedScores(response.body);
  const theirs = Object.entries<number>(python[name]).sort((a, b) => b[1] - a[1]);
  expect(ours.map(([label]) => label)).toEqual(theirs.map(([label]) => label));
  expect(
    largestDifference(
      ours.map(([, score]) => score),
      theirs.map(([, score]) => score),
    ),
    // The answer for turned.jpg is that for wide.jpg, whose JPEG noise is another.
  ).toBeLessThan(name === 'turned.jpg' ? 0.005 : 1e-5);
}

test.each(Object.keys(python))(
  "%s gets the answer of TorchServe's image_classifier",
  async (name) => {
    const { responses } = await worker.predict(rest(image('tall.jpg')), rest(image(name)));
    expectAnswerFor(name, responses[1]);
  },
);

test.each([
  ['base64 text', image('wide.jpg').toString('base64')],
  [
    'a data URL in a file',
    Buffer.from(`data:image/jpeg;base64,${image('wide.jpg').toString('base64')}\n`),
  ],
  ['base64 in JSON', { data: image('wide.jpg').toString('base64') }],
])('%s is read as its image', async (_, body) =>
  expectAnswerFor('wide.jpg', await worker.one(rest(body))),
);

test.each([
  ['nothing', async () => Buffer.alloc(0), /empty/],
  ['text', async () => 'a cat', /unsupported image format/],
  ['half a JPEG', async () => image('wide.jpg').subarray(0, 3000), /damaged or cut short/],
  ['a tensor of the wrong shape', async () => [[1]], /shape \[3, 224, 224]/],
  ['more pixels than Pillow allows', () => blank(14_000, 14_000), /pixel limit/],
])('%s gets a 400 alone', async (_, body, message) => {
  const { responses } = await worker.predict(rest(await body()), rest(image('wide.jpg')));
  expect(json(responses[0])).toMatchObject({ code: 400, message: expect.stringMatching(message) });
  expectAnswerFor('wide.jpg', responses[1]);
});

test('a BMP gets the answer of the same picture as a PNG', async () => {
  const { responses } = await worker.predict(
    ...['rgb.bmp', 'rgb.png'].map((name) => rest(readFileSync(fixture(`pixels/${name}`)))),
  );
  expect(Object.keys(json(responses[0]))).toHaveLength(5);
  expect(json(responses[0])).toEqual(json(responses[1]));
});

test('labels are used, and topk is clamped to the number of classes', async () => {
  const labelled = await serve(
    classifier({
      config: { handler: { topk: 99 } },
      files: { 'index_to_name.json': JSON.stringify({ object_type_names: [...'abcdefg'] }) },
    }),
  );
  const labels = Object.keys(json(await labelled.one(rest(image('wide.jpg')))));
  expect([labels[0], labels.length]).toEqual(['e', 7]);
});

test('a model that takes no image fails the load', async () => {
  expect((await startWorker(classifier({ from: 'affine' }))).loaded.message).toMatch(
    /input "x" is float32\[batch, 2]/,
  );
});

test('a tensor with a null gets a 400, since no pixel can be missing', async () => {
  const pixels = Array(3).fill(Array(224).fill(Array(224).fill(0).with(5, null)));
  const { responses } = await worker.predict(rest(pixels), rest(image('wide.jpg')));
  expect(json(responses[0])).toMatchObject({ code: 400, message: expect.stringMatching(/null/) });
});
