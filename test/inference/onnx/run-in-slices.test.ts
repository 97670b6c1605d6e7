import { expect, test } from 'vitest';
import { openModel, runRequests } from '../../../src/public/onnx.js';
import { mockContext } from '../../../src/tools/testing/index.js';
import { fixture } from '../../support/files.js';

const ids = (rows, length, first = 0) => ({
  type: 'int64',
  dims: [rows, length],
  data: new BigInt64Array(rows * length).map((_, at) => BigInt(5 + ((first * length + at) % 37))),
});

async function ran(model, requests, node = {}) {
  const context = mockContext({ config: { node }, requests: requests.map(() => ({})) });
  const rows = [];
  const watched = {
    ...model,
    run: (feeds) => (rows.push(feeds.input_ids.dims[0]), model.run(feeds)),
  };
  const prices = requests.map((_, idx) => ({ cost: context.costOf(idx), answered: [] }));
  return { rows, results: await runRequests(watched, requests, true, prices) };
}

test('many rows are run in slices, after the small requests, and get the answer of one run', async () => {
  const model = await openModel(mockContext({ modelDir: fixture('models/encoder') }));
  const feedsOf = (rows) =>
    Object.fromEntries(
      model.inputs.map(({ name }) => {
        const tensor = ids(rows, 64);
        if (name !== 'input_ids') tensor.data.fill(name === 'attention_mask' ? 1n : 0n);
        return [name, tensor];
      }),
    );
  const { rows, results } = await ran(model, [feedsOf(100), feedsOf(1), feedsOf(2)]);
  expect(rows).toEqual([3, 1, 1, 2, 32, 32, 32, 4]);
  const [sliced, whole] = [results[0], await model.run(feedsOf(100))].map(
    (all) => all.last_hidden_state,
  );
  expect(sliced.dims).toEqual(whole.dims);
  expect(sliced.data.every((value, at) => Math.abs(value - whole.data[at]) < 1e-5)).toBe(true);
});

/** Gives each row its first id's share of all the rows' first ids. */
const sharing = {
  inputs: [{ name: 'input_ids', type: 'int64', dims: ['batch', 'length'] }],
  optionalInputs: [],
  outputs: [{ name: 'share', type: 'float32', dims: ['batch'] }],
  async run({ input_ids: { dims, data } }) {
    const firsts = new Float32Array(dims[0]).map((_, row) => Number(data[row * dims[1]]));
    const total = firsts.reduce((a, b) => a + b);
    return { share: { type: 'float32', dims: [dims[0]], data: firsts.map((id) => id / total) } };
  },
};

test('rows that depend on each other are run whole, up to a limit', async () => {
  const feeds = { input_ids: ids(100, 64) };
  expect((await ran(sharing, [feeds])).results).toEqual([await sharing.run(feeds)]);
  expect((await ran(sharing, [feeds], { maxRunTokens: 6399 })).results).toMatchObject([
    { errorCode: 400, message: expect.stringContaining('node.maxRunTokens') },
  ]);
});

test("an output is not taken to be as long as a sound because it has that dimension's name", async () => {
  const logits = { type: 'float32', dims: [1, 200, 32], data: new Float32Array(6400) };
  // These are the names in Optimum's export of wav2vec2.
  const model = {
    inputs: [{ name: 'input_values', type: 'float32', dims: ['batch_size', 'sequence_length'] }],
    optionalInputs: [],
    outputs: [{ name: 'logits', type: 'float32', dims: ['batch_size', 'sequence_length', 32] }],
    run: async () => ({ logits }),
  };
  const sound = { type: 'float32', dims: [1, 64_000], data: new Float32Array(64_000) };
  const price = { cost: mockContext().costOf(0), answered: ['logits'] };
  expect(await runRequests(model, [{ input_values: sound }], true, [price])).toEqual([{ logits }]);
});
