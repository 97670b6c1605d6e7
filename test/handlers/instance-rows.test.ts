// KServe v1's instances to `base_handler`: as rows, and in their full shape.

import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { batchOfRow } from '../../src/inference/onnx/instance-rows.js';
import { loadModel } from '../../src/tools/testing/load-model.js';
import { fixture, modelDir, readFixture } from '../support/files.js';
import { withNumbersWithin } from '../support/numbers.js';

const python = readFixture('values.json');

async function open(file, envelope = 'kserve') {
  const files = {
    'model.onnx': readFileSync(fixture(file)),
    'gain.data': { copy: fixture('values/gain.data') },
  };
  const model = await loadModel(modelDir({ handler: 'base_handler', files }), { envelope });
  return async (...instances) => {
    const body = (await model.predict(envelope ? { instances } : instances[0])).json();
    return body.predictions ?? body;
  };
}
const refusal = (message) =>
  expect.objectContaining({ code: 400, message: expect.stringMatching(message) });

test('nothing is a row of a model whose batch dimension is not its first', () => {
  const taking = (...dims) => ({
    inputs: [{ name: 'x', type: 'float32', dims }],
    optionalInputs: [],
  });
  expect(batchOfRow([[1], [2]], taking('batch', 'time', 1))).toEqual({ x: [[[1], [2]]] });
  expect(batchOfRow([[1], [2]], taking('time', 'batch_size', 1))).toBeUndefined();
});

test.each(['kserve', 'json'])(
  'under %s, a row gets a row, and a batch its outputs by name',
  async (envelope) => {
    const predict = await open('models/affine/model.onnx', envelope);
    expect(await predict([1, 2], [3, 4], { x: [1, 0] })).toEqual([
      [7, 10],
      [15, 22],
      [1, 2],
    ]);
    expect(
      await predict([[1, 2]], [0, 1], {
        x: [
          [1, 0],
          [0, 1],
        ],
      }),
    ).toEqual([
      { y: [[7, 10]] },
      [3, 4],
      {
        y: [
          [1, 2],
          [3, 4],
        ],
      },
    ]);
    expect(await predict([1, 2], [1, 2, 3])).toEqual(
      refusal(/\[1, 3], and the model takes \[batch, 2]/),
    );
  },
);

test('rows of one length share a run, and others have their own', async () => {
  // It adds the number of rows in its run to what it looks up.
  const predict = await open('models/lookup/model.onnx');
  expect(await predict([0, 1], [2], { index: [2, 2] })).toEqual([[102, 202], [301], [302, 302]]);
});

test('without an envelope, a row of varying length is still refused', async () => {
  const predict = await open('models/lookup/model.onnx', '');
  expect(await predict([0, 1])).toEqual(refusal(/its shape is \[2]/));
});

test('a model with several outputs gives each row of them by name', async () => {
  const { request, answer } = python['int-keys'][1];
  const rows = answer.output_label.map((output_label, row) => ({
    output_label,
    output_probability: answer.output_probability[row],
  }));
  const predict = await open('values/int-keys.onnx');
  expect(await predict(...request.X)).toEqual(withNumbersWithin(1e-5, rows));
});

test("a table's record is a row", async () => {
  const { records, scores } = readFixture('tables/answers.json').pipeline;
  const predictions = await (await open('tables/pipeline/model.onnx'))(...records);
  expect(predictions.map((row) => Object.values(row.output_probability))).toEqual(
    withNumbersWithin(1e-5, scores),
  );
});

test('an input with no batch dimension goes whole beside a row', async () => {
  const predict = await open('values/gain.onnx');
  expect(await predict({ x: [1, 2], gain: [10, 100] })).toEqual(python.gain[1].answer.y);
});

test('a text is a row of a model that takes a list of texts', async () => {
  const predict = await open('values/echo.onnx');
  expect(await predict('a', '12', { b64: 'w6k=' }, { s: 'b' }, ['c'], '["d"]')).toEqual([
    'a',
    '12',
    'é',
    'b',
    { t: ['c'] },
    { t: ['d'] },
  ]);
});

test('a row is refused where the model has no rows to give, or takes several', async () => {
  const greedy = await open('models/greedy/model.onnx');
  expect(await greedy(3)).toEqual(refusal(/for one row, the output "y" has 3/));
  expect(await greedy([3])).toEqual([{ y: [0, 0, 0] }]);
  const fixed = await open('models/affine-fixed/model.onnx');
  expect(await fixed([1, 2], [3, 4])).toEqual(refusal(/the model takes 2 at a time/));
});
