import { beforeAll, describe, expect, test } from 'vitest';
import { MessageDecoder, ReplyDecoder } from '../../../protocol/index.js';
import { fixtureModel, modelDir, readFixture } from '../../support/files.js';
import { v2Error } from '../../support/kserve.js';
import { grpc, json, rest, serve } from '../../support/worker.js';

const under = (envelope, options = {}) =>
  serve(fixtureModel('instances.ts'), { envelope, ...options });
const withHandler = (envelope, source) =>
  serve(modelDir({ files: { 'handler.ts': source } }), { envelope });
const answers = async (worker, ...bodies) =>
  (await worker.predict(...bodies.map((body) => rest(body)))).responses.map(json);
const error = (code, message) => ({
  code,
  type: 'InternalServerException',
  message: expect.stringMatching(message),
});

test("the recorded KServe request gets Python's body", async () => {
  const vector = readFixture('wire/vectors.json').find(({ name }) => name === 'predict_kserve');
  const worker = await withHandler(
    'kserve',
    'export const handle = (data) => data?.map(([a, b]) => a + b)',
  );
  const [{ requests }] = new MessageDecoder().push(Buffer.from(vector.request_hex, 'hex'));
  const [python] = new ReplyDecoder().push(Buffer.from(vector.response_hex[0], 'hex'));
  expect((await worker.one(...requests)).body).toEqual(python.responses[0].body);
});

test('body hands over the body itself, and defineHandler does not unwrap it again', async () => {
  const source = `import { defineHandler } from 'torchserve-node'; export const handle = defineHandler({ inference: (batch) => batch })`;
  expect(await answers(await withHandler('body', source), { data: 1, other: 2 }, 0)).toEqual([
    { data: 1, other: 2 },
    0,
  ]);
});

describe.each(['json', 'kserve'])('%s', (envelope) => {
  test('each request gets its own instances back, and a bad one fails its own request', async () => {
    const bodies = [
      { instances: [1, [2]] },
      { instances: [3, 'bad'] },
      { instances: [] },
      {},
      { instances: [{ b64: 'AAEC' }, { data: { b64: 'AA==' } }] },
      { instances: [{ b64: '*' }] },
      Buffer.from('{"instances":[5]}'),
    ];
    expect(await answers(await under(envelope), ...bodies)).toEqual([
      { predictions: [2, [4]] },
      error(422, /a bad instance/),
      { predictions: [] },
      error(400, /list named "instances"/),
      { predictions: [3, 1] },
      error(400, /base64/),
      { predictions: [10] },
    ]);
  });
});

test('under an envelope a stream becomes one value, and bytes become b64', async () => {
  const worker = await serve(fixtureModel('scripted.ts:stream'), { envelope: 'kserve' });
  const instances = [{ chunks: ['a', 'b'] }, { chunks: [1, 2] }, { count: 3, size: 1 }];
  expect(await answers(worker, { instances }, { instances: [{ count: 1e9, size: 1e6 }] })).toEqual([
    { predictions: ['ab', [1, 2], { b64: 'eHh4' }] },
    error(500, /max_response_size/),
  ]);
});

test('an instance reads the headers of its own request, and explanations have their own key', async () => {
  const worker = await withHandler(
    'kserve',
    `export const handle = (data, context) => data?.map((_, idx) => context.getRequestHeader(idx, 'explain'))`,
  );
  const { responses } = await worker.predict(
    rest({ instances: [1, 2] }),
    rest({ instances: [3] }, { explain: 'True' }),
  );
  expect(responses.map(json)).toEqual([
    { predictions: ['False', 'False'] },
    { explanations: ['True'] },
  ]);
});

describe('kservev2', () => {
  const input = (shape, data, datatype = 'INT64') => ({
    inputs: [{ name: 'x', shape, datatype, data }],
  });
  let worker;
  beforeAll(async () => {
    worker = await under('kservev2');
  });

  test('each request keeps its id, names and shapes', async () => {
    const requests = [
      rest({ id: 'mine', ...input([2, -1], [1, 2, 3, 4]) }),
      rest({
        inputs: [
          { name: 't', shape: [-1], datatype: 'BYTES', data: ['abc'] },
          { name: 'f', shape: [1], datatype: 'FP32', data: [0.25] },
        ],
      }),
    ];
    const model = { model_name: 'model', model_version: '1.0' };
    expect((await worker.predict(...requests)).responses.map(json)).toEqual([
      {
        id: 'mine',
        ...model,
        outputs: [{ name: 'x', datatype: 'INT64', shape: [2, 2], data: [2, 4, 6, 8] }],
      },
      {
        id: requests[1].id,
        ...model,
        outputs: [
          { name: 't', datatype: 'INT64', shape: [1], data: [3] },
          { name: 'f', datatype: 'FP64', shape: [1], data: [0.5] },
        ],
      },
    ]);
  });

  test.each([
    [input([3], [1, 2]), /input "x": the shape \[3] does not fit its 2 values/],
    [input([1], [1.5]), /1.5 is not a valid int64/],
    [input([1], [1], 'INT128'), /datatype must be one of/],
    [input([1e9, 0], []), /too sparse/],
    [{ inputs: [{}] }, /must have a name/],
  ])('%j gets a 400', async (body, message) => {
    const response = await worker.one(rest(body));
    expect([response.status, json(response)]).toEqual([400, v2Error(400, message)]);
  });

  test('an object of tensors becomes outputs with their own names and types', async () => {
    const named = await withHandler(
      'kservev2',
      `export const handle = (data) => data?.map(() => ({ y: { type: 'float32', dims: [1, 2], data: Float32Array.of(0.1, 2) } }))`,
    );
    expect((await answers(named, input([1], [1])))[0].outputs).toEqual([
      { name: 'y', datatype: 'FP32', shape: [1, 2], data: [0.1, 2] },
    ]);
  });

  test('in async mode a gRPC failure has the fields without which the frontend dies', async () => {
    const response = json(await (await under('kservev2', { flags: ['--async'] })).one(grpc({})));
    expect(response).toMatchObject({
      id: expect.any(String),
      model_name: 'model',
      model_version: '1.0',
      outputs: [{ name: 'error' }],
    });
  });
});
