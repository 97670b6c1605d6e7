// The expected values are those of Captum's Occlusion.

import { describe, expect, test } from 'vitest';
import { fixture, modelDir, readFixture } from '../support/files.js';
import { withNumbersWithin } from '../support/numbers.js';
import { noiseFile } from '../support/pictures.js';
import { json, rest, serve } from '../support/worker.js';

const { pictures, texts } = readFixture('twins.json');
const twin = (name) => ({
  handler: 'handler.ts',
  files: { 'handler.ts': `export { ${name} as default } from 'torchserve-node/handlers';` },
});
function explain(body, target = undefined) {
  const request = rest(body, { explain: 'True' });
  const field = { name: 'target', contentType: '', value: Buffer.from(String(target)) };
  return target === undefined
    ? request
    : { ...request, parameters: [...request.parameters, field] };
}

describe.each([
  ['image_classifier', { handler: 'image_classifier' }],
  ['ImageClassifier', twin('ImageClassifier')],
])('%s', (_, model) => {
  const classifier = (config = undefined) =>
    serve(modelDir({ from: 'classifier', ...model, config }));

  test.each(pictures)('gives each value the importance of its patch of $window', async (own) => {
    const { window, target, patches } = own;
    const worker = await classifier(
      window === 28 ? undefined : { handler: { occlusionWindow: window } },
    );
    const values = json(await worker.one(explain(await noiseFile(300, 260), target || undefined)));
    expect([values.length, values[0].length, values[0][0].length]).toEqual([3, 224, 224]);
    const gaps = values.flatMap((plane) =>
      plane.flatMap((row, y) =>
        row.map((value, x) => Math.abs(value - patches[(y / window) | 0][(x / window) | 0])),
      ),
    );
    const spread = Math.max(...patches.flat()) - Math.min(...patches.flat());
    expect(gaps.reduce((a, b) => Math.max(a, b))).toBeLessThan(spread / 100);
  });

  test('refuses a wrong target alone, and a window that would cost too much', async () => {
    const picture = await noiseFile(300, 260);
    const { responses } = await (
      await classifier()
    ).predict(explain(picture, 7), explain(picture, 6));
    expect(responses.map(({ status }) => status)).toEqual([400, 200]);
    expect(json(responses[0]).message).toMatch(/"target".*from 0 to 6/);
    const fine = await classifier({ handler: { occlusionWindow: 2 } });
    expect((await fine.predict(explain(picture))).message).toMatch(/maxInputPixels.*12545 times/);
  });
});

describe.each([
  ['text_classifier', { handler: 'text_classifier' }],
  ['TextClassifier', twin('TextClassifier')],
])('%s', (_, { handler, files }) => {
  const tokenizer = { 'tokenizer.json': { copy: fixture('models/encoder/tokenizer.json') } };
  const classifier = (config = undefined) =>
    serve(
      modelDir({ from: 'text-classification', handler, config, files: { ...files, ...tokenizer } }),
    );

  test("gives each token's importance for each request's own target", async () => {
    const { responses } = await (
      await classifier()
    ).predict(...texts.map(({ text, target }) => explain(text, target)));
    expect(texts[0].answer).not.toEqual(texts[1].answer);
    expect(responses.map(json)).toEqual(texts.map(({ answer }) => withNumbersWithin(1e-5, answer)));
  });

  test('refuses a text whose runs would pass the limit on tokens', async () => {
    const worker = await classifier({ node: { maxTokens: 40 } });
    expect((await worker.one(rest(texts[0].text))).status).toBe(200);
    expect((await worker.predict(explain(texts[0].text))).message).toMatch(
      /maxTokens.*each of its tokens/,
    );
  });

  test.runIf(handler === 'text_classifier')('takes the target from JSON too', async () => {
    const { text, target, answer } = texts[1];
    const response = await (await classifier()).one(explain({ text, target }));
    expect(json(response)).toEqual(withNumbersWithin(1e-5, answer));
  });
});
