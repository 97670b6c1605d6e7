import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { ngramsOf } from '../../../handlers/classes/english.js';
import { mapClassToLabel, TextHandler } from '../../../handlers/classes/index.js';
import { fixture, modelDir, readFixture } from '../../support/files.js';
import { withNumbersWithin } from '../../support/numbers.js';
import { json, rest, serve } from '../../support/worker.js';

const vision = readFixture('vision.json');
const picture = (name) => rest(readFileSync(fixture(`images/${name}`)));
const subclass = (from, base, body = '', config = undefined) =>
  serve(
    modelDir({
      from,
      config,
      files: {
        'handler.ts': `import { ${base}, timed } from 'torchserve-node/handlers';
          import * as T from 'torchserve-node/vision';
          export class Own extends ${base} { ${body} }`,
      },
    }),
  );

test("ImageClassifier gives the built-in's labels, as many as it is told, and a bad picture fails alone", async () => {
  const builtIn = await serve(
    modelDir({ from: 'classifier', handler: 'image_classifier', config: { handler: { topk: 2 } } }),
  );
  const twin = await subclass(
    'classifier',
    'ImageClassifier',
    'constructor() { super(); this.setMaxResultClasses(2); }',
  );
  const { responses } = await twin.predict(rest('a cat'), picture('wide.jpg'));
  expect(responses[0].status).toBe(400);
  expect(json(responses[1])).toEqual(
    withNumbersWithin(1e-6, json(await builtIn.one(picture('wide.jpg')))),
  );
});

test("ObjectDetector finds what Python's finds, above its threshold", async () => {
  const python = vision['faster-rcnn'];
  const twin = await subclass('faster-rcnn', 'ObjectDetector', 'threshold = 0.6;');
  const { responses } = await twin.predict(...Object.keys(python).map(picture));
  const kept = Object.values(python).map((found) => found.filter(({ score }) => score >= 0.6));
  expect(kept.flat().length).toBeGreaterThan(0);
  expect(responses.map(json)).toEqual(withNumbersWithin(0.005, kept));
});

test("ImageSegmenter gives Python's classes and probabilities", async () => {
  const twin = await subclass('segmenter', 'ImageSegmenter');
  const { responses } = await twin.predict(...Object.keys(vision.segmenter).map(picture));
  expect(responses.map(json)).toEqual(withNumbersWithin(1e-4, Object.values(vision.segmenter)));
});

test('a subclass may set its transforms after the load, and a timed method becomes a metric', async () => {
  const twin = await subclass(
    'classifier',
    'VisionHandler',
    `async initialize(context) {
       await super.initialize(context);
       this.imageProcessing = T.Compose([T.Resize([224, 224]), T.ToTensor(), T.Normalize(-1, 0.5)]);
     }
     @timed async least(values) { return values.reduce((a, b) => Math.min(a, b)); }
     inference(pictures) { return pictures; }
     async postprocess({ data }) { return [(await this.least(data)) >= 2]; }`,
    { handler: { profile: true } },
  );
  expect(json(await twin.one(picture('wide.jpg')))).toBe(true);
  await expect.poll(() => twin.metrics().join()).toContain('ts_handler_least');
});

test.each(readFixture('twins.json').words)(
  "TextHandler tidies text %# as Python's does",
  ({ text, raw, ngrams }) => {
    const own = new TextHandler();
    const expanded = own.expandContractions(own.removeHtmlTags(text).toLowerCase());
    const words = own.tokenize(own.removePunctuation(own.removeAccentedCharacters(expanded)));
    expect(words).toEqual(ngrams.slice(0, words.length));
    expect(ngramsOf(words, 2)).toEqual(ngrams);
    expect(own.tokenize(text)).toEqual(raw);
  },
);

test('mapClassToLabel keeps the order, and names a class that has no label', () => {
  expect([...mapClassToLabel([[0.75, 0.25]], null, [[9, 2]])[0]]).toEqual([
    ['9', 0.75],
    ['2', 0.25],
  ]);
  expect(() => mapClassToLabel([[0.5, 0.5]], { 0: 'cat' })).toThrow('none for class 1');
});
