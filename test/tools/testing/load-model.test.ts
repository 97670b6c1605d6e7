import { join } from 'node:path';
import { expect, test } from 'vitest';
import { loadModel } from '../../../src/tools/testing/index.js';
import { fixture, ROOT } from '../../support/files.js';

const example = (name) => loadModel(join(ROOT, 'examples', name));

test('the function example answers a single request, with its headers', async () => {
  const response = await (await example('function')).predict('hello');
  expect([response.status, response.headers['content-type'], response.text()]).toEqual([
    200,
    'text/plain; charset=utf-8',
    'HELLO',
  ]);
});

test('the class example fails one request of a batch, and its metrics can be read', async () => {
  const model = await example('class');
  const [good, bad] = await model.batch([[1, 2], 'words']);
  expect([good.json(), bad.status]).toEqual([[10, 20], 400]);
  expect(model.metrics.map(({ name, value }) => [name, value])[0]).toEqual(['ValuesScaled', 2]);
});

test('the streaming example gives its chunks, and overlapping calls stay apart', async () => {
  const model = await example('streaming');
  expect(await Promise.all([model.stream('a b'), model.stream('c')])).toEqual([
    ['a\n', 'b\n'],
    ['c\n'],
  ]);
  await expect(model.stream(' ')).rejects.toThrow(/400/);
});

test('the stateful example keeps a total for each sequence', async () => {
  const model = await example('stateful');
  const add = async (id, amount) =>
    (await model.predict(amount, { headers: { ts_request_sequence_id: id } })).json().total;
  expect([await add('a', 1), await add('b', 10), await add('a', 2)]).toEqual([1, 10, 3]);
});

test('it takes any MODEL, with a handler and an envelope', async () => {
  const model = await loadModel(fixture('models/affine/model.onnx'), {
    handler: 'base_handler',
    envelope: 'kserve',
  });
  expect((await model.predict({ instances: [[[1, 1]]] })).json()).toEqual({
    predictions: [{ y: [[4, 6]] }],
  });
});
