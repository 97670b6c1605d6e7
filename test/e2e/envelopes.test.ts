import { beforeAll, describe, expect, test } from 'vitest';
import { pack, postJson } from '../support/command.js';
import { fixture, fixtureModel, folderWith } from '../support/files.js';
import { grpcClient } from '../support/grpc.js';
import { archiver, startStock } from '../support/torchserve.js';

const store = folderWith();
beforeAll(async () => {
  await archiver(store, 'python', ['--handler', fixture('handlers/instances.py')]);
  await pack([
    fixtureModel('instances.ts', { batchSize: 3, maxBatchDelay: 300 }, 'node'),
    '--export-path',
    store,
  ]);
  await pack([
    fixtureModel('instances.ts', { asyncCommunication: true }, 'overlapping'),
    '--export-path',
    store,
  ]);
});

const tensor = (name, datatype, shape, data) => ({ name, datatype, shape, data });
const instances = (...items) => ({ instances: items });
const v2 = (id, ...inputs) => ({ id, inputs });

// The route, a request that both workers answer alike, and three for one batch.
describe.each([
  ['body', '/predictions/MODEL', [1, [2.25]], [[1], 'bad', [2]]],
  [
    'json',
    '/predictions/MODEL',
    instances({ b64: 'AAEC' }, { data: { b64: 'AA==' } }),
    [instances(1, 2), instances(3, 'bad'), instances([4])],
  ],
  [
    'kserve',
    '/v1/models/MODEL:predict',
    instances([1, 2], { data: 'abc' }),
    [instances(1, 2), instances(3, 'bad'), instances([4])],
  ],
  [
    'kservev2',
    '/v2/models/MODEL/infer',
    v2(
      'id',
      tensor('x', 'INT64', [2], [1, 2]),
      tensor('t', 'BYTES', [-1], ['abc']),
      tensor('f', 'FP32', [1], [0.25]),
    ),
    [
      v2('a', tensor('x', 'INT32', [1, 2], [1, 2])),
      v2('b', tensor('t', 'BYTES', [1], ['bad'])),
      v2('c', tensor('y', 'INT64', [1], [4])),
    ],
  ],
])('the %s envelope', (envelope, path, shared, batch) => {
  let server;
  const call = (model, body) => postJson(server.inference + path.replace('MODEL', model), body);
  const answer = async (model, body) => (await call(model, body)).json();

  beforeAll(async () => {
    server = await startStock(store, {
      properties: { service_envelope: envelope, ts_open_inference_protocol: true },
    });
    return server.stop;
  });

  test("answers as Python's does", async () => {
    const python = await answer('python', shared);
    expect(python.code).toBeUndefined();
    expect(await answer('node', shared)).toEqual(
      'model_name' in python ? { ...python, model_name: 'node' } : python,
    );
  });

  test('gives each request of a batch what it gets alone, and fails the bad one only', async () => {
    const responses = await Promise.all(batch.map((body) => call('node', body)));
    expect(responses.map(({ status }) => status)).toEqual([200, 422, 200]);
    for (const index of [0, 2])
      expect(await responses[index].json()).toEqual(await answer('node', batch[index]));
  });

  test('serves gRPC, and fails it properly', async () => {
    const grpc = await grpcClient(server.grpcPort);
    if (envelope === 'body') expect(await grpc.predict('node', 'ab')).toBe('4');
    else
      expect(JSON.parse(await grpc.predict('node', shared))).toEqual(await answer('node', shared));
    if (envelope !== 'body')
      await expect(grpc.predict('node', batch[1])).rejects.toThrow(/a bad instance/);
  });

  if (envelope !== 'kservev2') return;

  test('serves Open Inference gRPC, and survives what that cannot carry', async () => {
    const grpc = await grpcClient(server.grpcPort);
    const inputs = [
      { name: 'x', datatype: 'INT64', shape: [2, 1], contents: { int64_contents: [1, 2] } },
      {
        name: 't',
        datatype: 'BYTES',
        shape: [1],
        contents: { bytes_contents: [Buffer.from('hello')] },
      },
    ];
    const raw = {
      inputs: [{ name: 'x', datatype: 'FP32', shape: [1] }],
      raw_input_contents: [Buffer.alloc(4)],
    };
    await expect(grpc.infer({ model_name: 'node', ...raw })).rejects.toThrow(/raw_input_contents/);
    expect((await grpc.infer({ model_name: 'overlapping', ...raw })).outputs).toMatchObject([
      { name: 'error' },
    ]);
    for (const model_name of ['node', 'overlapping']) {
      expect(await grpc.infer({ model_name, id: 'mine', inputs })).toMatchObject({
        id: 'mine',
        outputs: [
          { name: 'x', shape: [2, 1], contents: { int64_contents: [2, 4] } },
          { name: 't', shape: [1], contents: { int64_contents: [5] } },
        ],
      });
    }
  });
});
