import { describe, expect, test } from 'vitest';
import { Context, defineHandler } from '../../../src/public/index.js';
import { mockContext } from '../../../src/tools/testing/index.js';
import { modelDir } from '../../support/files.js';
import { json, rest, serve } from '../../support/worker.js';

/** Each request lists the tokens that it adds, one amount after the other. */
async function handled(bodies, config = {}) {
  const calls = [];
  const handle = defineHandler({
    prepare(amounts, _, context, idx) {
      for (const amount of amounts) context.costOf(idx).add('tokens', amount);
      return amounts.reduce((a, b) => a + b);
    },
    inference: (totals, _, __, indexes) => (calls.push(indexes), totals),
    respond: (total, _, __, idx) => ({ total, idx }),
  });
  const context = mockContext({ config, requests: bodies.map(() => ({})) });
  const results = await handle(
    bodies.map((body) => ({ body })),
    context,
  );
  return { results, calls };
}

test('cheap requests share one call', async () => {
  expect((await handled([[5], [2000], [1]])).calls).toEqual([[0, 1, 2]]);
});

test('costly ones follow, the cheapest first, though it showed more of its cost at first', async () => {
  const { results, calls } = await handled([[3000, 90_000], [5], [4000], [7]]);
  expect(calls).toEqual([[1, 3], [2], [0]]);
  expect(results).toEqual([93_000, 5, 4000, 7].map((total, idx) => ({ total, idx })));
});

test('a total past its limit is refused by name, and a first try does not count', async () => {
  const { results } = await handled([[3000, 2000], [3000, 2001], [1]], {
    node: { maxTokens: 5000 },
  });
  expect(results).toMatchObject([
    { total: 5000 },
    { errorCode: 400, message: expect.stringMatching(/5001 tokens.*node.maxTokens allows 5000/) },
    { total: 1 },
  ]);
});

test('an answer that cannot fit is a 413', () => {
  const cost = mockContext({ config: { node: { maxResponseSize: 1000 } } }).costOf(0);
  cost.add('answerBytes', 1000);
  expect(() => cost.add('answerBytes', 1)).toThrow(
    expect.objectContaining({
      errorCode: 413,
      message: expect.stringContaining('maxResponseSize'),
    }),
  );
});

const SLICED = `
import { setTimeout as sleep } from 'node:timers/promises';
import { defineHandler } from 'torchserve-node';
export const handle = defineHandler({
  prepare: (tokens, _, context, idx) => (context.costOf(idx).add('tokens', tokens), tokens),
  async inference(batch) {
    if (batch.includes(99_999)) await sleep(60_000);
    return batch.map((tokens) => [tokens, batch.length]);
  },
});`;

test('the finished requests are answered when a costly one meets the deadline', async () => {
  const worker = await serve(
    modelDir({ files: { 'handler.ts': SLICED }, config: { responseTimeout: 2 } }),
  );
  const { responses } = await worker.predict(...[99_999, 1, 3000, 200_000].map((n) => rest(n)));
  expect(responses.map(({ status }) => status)).toEqual([503, 200, 200, 503]);
  expect(responses.slice(1, 3).map(json)).toEqual([
    [1, 1],
    [3000, 1],
  ]);
});

test("an envelope's instances are finished in slices, and share a limit", async () => {
  const dir = modelDir({ files: { 'handler.ts': SLICED }, config: { node: { maxTokens: 1000 } } });
  const worker = await serve(dir, { envelope: 'json' });
  const { responses } = await worker.predict(
    ...[[1, 2], Array(8).fill(1000), Array(9).fill(1000)].map((instances) => rest({ instances })),
  );
  const sizesOf = (response) => json(response).predictions.map(([, size]) => size);
  expect(responses.slice(0, 2).map(sizesOf)).toEqual([
    [2, 2],
    [3, 3, 3, 3, 3, 3, 2, 2],
  ]);
  expect(json(responses[2])).toMatchObject({
    code: 400,
    message: expect.stringContaining('8 times'),
  });
});

describe("a handle that is called by one's own code", () => {
  const handle = defineHandler({
    prepare: (tokens, _, context, idx) => (context.costOf(idx).add('tokens', tokens), tokens),
    inference: (batch) => batch,
  });
  const rows = (...amounts) => amounts.map((body) => ({ body }));

  test.each([
    ['more rows than requests', mockContext()],
    ['rows outside a batch', new Context('model', '.')],
  ])('takes %s', async (_, context) => {
    expect(await handle(rows(3000, 1, 4000), context)).toEqual([3000, 1, 4000]);
  });

  test('counts each call by itself', async () => {
    const context = mockContext({ config: { node: { maxTokens: 5000 } } });
    for (const tokens of [3000, 4000])
      expect(await handle(rows(tokens), context)).toEqual([tokens]);
  });
});
