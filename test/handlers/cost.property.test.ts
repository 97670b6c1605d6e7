import { inspect } from 'node:util';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { TASKS } from '../../handlers/catalogue.js';
import { COST_UNITS } from '../../src/formats/model-dir/cost-limits.js';
import { FRONTEND_SIZE_LIMIT } from '../../src/formats/model-dir/settings.js';
import { mockContext } from '../../src/tools/testing/index.js';
import { peakMemoryOf } from '../../src/tools/worker-client/peak-memory.js';
import { wavOf } from '../support/audio.js';
import { blackPng, modelOfTask, TASK_MODELS, tokenRows } from '../support/costly.js';
import { withNumbersWithin } from '../support/numbers.js';
import { checkProperty } from '../support/property.js';
import { json, rest, serve } from '../support/worker.js';

/** A short timeout keeps the test quick, and a reply gets longer than that only for a busy machine's sake. */
const [TIMEOUT, MOST_MS, MOST_MEMORY] = [6, 20_000, 2e9];

const BRIEFLY = { maxArrayLength: 1, maxStringLength: 20, depth: 3 };

const size = (...sizes) => fc.constantFrom(...sizes);
const text = fc
  .tuple(
    fc.constantFrom('a', '.', ' ', 'the cat ', '[MASK] ', '😀', '☃'),
    size(1, 60, 500, 40_000, 650_000),
  )
  .map(([piece, count]) => `${piece.repeat(count)} [MASK]`);
const listOf = (item) =>
  fc.tuple(item, size(2, 16, 256, 2048, 150_000)).map(([one, count]) => {
    const most = Math.ceil(2e6 / JSON.stringify(one).length);
    return Array(Math.min(count, most)).fill(one);
  });
const extreme = fc.oneof(
  { arbitrary: size(0, 1, 8, 64, 1000, 10_000, 2 ** 31, 2 ** 53 - 1, 1e308, 1e-300), weight: 3 },
  fc.boolean(),
  text,
  listOf(fc.oneof(text, size(5, [5], [[5], 1]))),
);

/** By the kind of input. `names` are the parameters that the handler says it has. */
const COSTLY = {
  text({ fields, ordinary }, names) {
    const texts = fc.oneof(text, listOf(text));
    const inputs = fc.record(
      Object.fromEntries((fields.length > 0 ? fields : ['inputs']).map((name) => [name, texts])),
    );
    const parameters = fc.dictionary(fc.constantFrom(...names), extreme, { maxKeys: 2 });
    return fc.tuple(inputs, parameters).map(([given, parameters]) => ({
      ...given,
      parameters: {
        ...(ordinary.parameters?.candidate_labels && ordinary.parameters),
        ...parameters,
      },
    }));
  },
  images: () =>
    fc
      .tuple(
        size(1, 3, 200, 5000, 13_370, 890_000),
        size(1, 200, 5000, 13_370, 9_900_000, 99_000_000),
      )
      .map(([width, height]) => blackPng(width, height, height < 1e7 && width * height < 2e8)),
  audio(_, names) {
    const sounds = fc
      .tuple(size(2, 100_000, 4_000_000), size(1, 1000, 16_000, 191_999, 2 ** 26), size(1, 8, 30))
      .map(([bytes, rate, channels]) => wavOf(Buffer.alloc(bytes, 'noise'), { rate, channels }));
    const parameters = fc.dictionary(fc.constantFrom(...names), extreme, { maxKeys: 1 });
    return fc.record({ inputs: sounds.map((file) => file.toString('base64')), parameters });
  },
  tensors: () =>
    fc
      .tuple(size(1, 200, 5000, 14_000), size(1, 64))
      .map(([rows, length]) => tokenRows(rows, length)),
};

describe.each(TASKS)('$handler', (task) => {
  const model = TASK_MODELS[task.handler];

  test.each(task.cost)('counts its %s', async (unit) => {
    const { setting } = COST_UNITS[unit];
    const config = { node: { [setting]: 1, warmup: false } };
    const context = mockContext({ modelDir: modelOfTask(task.handler), config });
    const [result] = await (await task.load()).handle([{ body: model.ordinary }], context);
    expect(result).toMatchObject({
      errorCode: 400,
      message: expect.stringContaining(`node.${setting} allows 1`),
    });
  });

  test('answers the neighbours of a costly request, in time and in bounded memory', async () => {
    const worker = await serve(modelOfTask(task.handler, { responseTimeout: TIMEOUT }));
    const alone = withNumbersWithin(1e-4, json(await worker.one(rest(model.ordinary))));
    const { message } = await worker.predict(rest({ inputs: 'a', parameters: { unknown: 1 } }));
    const names = /the parameters are: (.*)/
      .exec(message)?.[1]
      .split(', ')
      .filter((name) => name !== 'stream');
    const requests = COSTLY[task.reads.kind](model, names)
      .map((body) => ({ ...rest(body), [fc.toStringMethod]: () => inspect(body, BRIEFLY) }))
      .filter(({ parameters }) => parameters[0].value.length <= FRONTEND_SIZE_LIMIT);

    await checkProperty(
      fc.asyncProperty(fc.noShrink(requests), async (costly) => {
        const batch = [rest(model.ordinary), costly, rest(model.ordinary)];
        const start = performance.now();
        const responses = (await worker.frames(...batch)).flatMap((frame) => frame.responses);
        expect(performance.now() - start).toBeLessThan(MOST_MS);
        const [first, own, last] = batch.map(({ id }) =>
          responses.findLast((one) => one.id === id),
        );
        expect([json(first), json(last)]).toEqual([alone, alone]);
        if (own.status !== 200)
          expect(json(own).message).toMatch(/^Invalid |responseTimeout|max_response_size/);
        expect(peakMemoryOf(worker.process.pid) ?? 0).toBeLessThan(MOST_MEMORY);
      }),
      1 / 40,
    );
  });
});

test("a wide picture's memory counts the bits and the alpha that decoding drops", async () => {
  const { handle } = await TASKS.find(({ handler }) => handler === 'image_classifier').load();
  const body = blackPng(890_000, 200, false, { bits: 16, colourType: 6 });
  const context = mockContext({ modelDir: modelOfTask('image_classifier') });
  expect(await handle([{ body }], context)).toMatchObject([
    { errorCode: 400, message: expect.stringContaining('node.maxImageMemory') },
  ]);
});
