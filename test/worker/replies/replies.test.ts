import { beforeAll, describe, expect, test } from 'vitest';
import { parseMsgpack } from '../../../src/formats/values/msgpack.js';
import { peakMemoryOf } from '../../../src/tools/worker-client/peak-memory.js';
import { emptyMaps } from '../../support/costly.js';
import { fixtureModel, modelDir } from '../../support/files.js';
import {
  chunksFor,
  describeRequest,
  grpc,
  header,
  json,
  rest,
  serve,
  streamFlag,
} from '../../support/worker.js';

const scripted = (config = undefined, options = {}) =>
  serve(fixtureModel('scripted.ts:single', config), options);
let worker;
beforeAll(async () => {
  worker = await scripted();
});

const deep = (depth) => Buffer.from('['.repeat(depth));
const FAULTS = [
  ['input that the schema refuses', [1], 400, /^Invalid input: expected an object$/],
  ['undecodable JSON', Buffer.from('{"a":'), 400, /not valid JSON/],
  ['JSON nested too deeply', deep(5e6), 400, /nested more than 512 levels/],
  ['a PredictionException', { refuse: 422 }, 422, /^refused$/],
  [
    'a PredictionException whose code is no error',
    { refuse: 200 },
    500,
    /200 is not an error status/,
  ],
  [
    'a throw of something that is no Error',
    { throw: { odd: 1 } },
    503,
    /^Prediction failed: \{ odd: 1 }$/,
  ],
  ['a throw of null', { throw: null }, 503, /^Prediction failed: null$/],
  [
    'a body over the limit',
    { size: 6_553_501 },
    500,
    /6553500 bytes.*max_response_size.*node.maxResponseSize/,
  ],
  ['a negative status', { status: -1 }, 500, /the status -1/],
  ['the status 100', { status: 100 }, 500, /the status 100/],
  ['a newline in a phrase', { status: 200, phrase: 'a\nb' }, 500, /status phrase/],
  ['a space in a header name', { header: ['a b', 'c'] }, 500, /'a b' is not a valid header name/],
  ['a newline in a header', { header: ['a', 'b\r\nc: d'] }, 500, /header 'a' is not one line/],
  ['a header beyond Latin-1', { header: ['a', '世'] }, 500, /Latin-1/],
];

describe.each(FAULTS)('%s', (_, body, code, message) => {
  test('fails alone in a REST batch of eight', async () => {
    const requests = Array.from({ length: 8 }, (__, idx) =>
      rest(idx === 3 ? body : { echo: `n${idx}` }),
    );
    const { code: frameCode, responses } = await worker.predict(...requests);
    expect(frameCode).toBe(200);
    expect(responses.map(({ id }) => id)).toEqual(requests.map(({ id }) => id));
    const [failed] = responses.splice(3, 1);
    expect([failed.status, failed.contentType]).toEqual([code, 'application/json']);
    expect(json(failed)).toEqual({
      code,
      type: 'InternalServerException',
      message: expect.stringMatching(message),
    });
    expect(responses.map((response) => `${response.status} ${response.body}`).join()).toBe(
      '200 n0,200 n1,200 n2,200 n4,200 n5,200 n6,200 n7',
    );
  });

  test('fails its batch over gRPC, which would take a status for a success', async () => {
    expect(await worker.predict(grpc(body))).toMatchObject({
      code,
      message: expect.stringMatching(message),
    });
  });

  test('is not told to the others of its gRPC batch', async () => {
    const reply = await worker.predict(rest({}), grpc(body), grpc({}));
    expect(reply).toMatchObject({
      code: 503,
      message: expect.stringMatching(/^A request of this batch failed/),
    });
    expect(reply.message).not.toMatch(message);
  });
});

test('only the valid requests reach inference', async () => {
  const { responses } = await worker.predict(rest({ batchSize: true }), rest([]), rest({}));
  expect(json(responses[0])).toBe(2);
});

test('typed JSON and MessagePack that nest too deeply get a 400 before the handler', async () => {
  const requests = [
    rest(deep(600), { 'Content-Type': 'application/json' }),
    rest(Buffer.alloc(600, 0x91), { 'Content-Type': 'application/msgpack' }),
  ];
  const { responses } = await worker.predict(...requests, rest({}));
  expect(responses.map(({ status }) => status)).toEqual([400, 400, 200]);
});

test('a body of exactly the limit is sent', async () => {
  expect((await worker.one(rest({ size: 6_553_500 }))).body.length).toBe(6_553_500);
});

test('a result has the stream header that its caller needs', async () => {
  const { responses } = await worker.predict(rest({}), grpc({}));
  expect(responses.map(streamFlag)).toEqual([undefined, 'false']);
  const node = await scripted(undefined, { modelName: 'flow__node' });
  expect(streamFlag(await node.one(rest({})))).toBeUndefined();
  expect((await node.predict(rest({}), rest([]))).code).toBe(503);
});

test.each([
  ['its manifest has that name', 'a__b', {}],
  ['it was renamed, by what the frontend adds to a request', 'model', { url_path: '' }],
])('a model with "__" in its name is no workflow node where %s', async (_, name, headers) => {
  const named = await serve(fixtureModel('scripted.ts:single', undefined, name), {
    modelName: 'a__b',
  });
  const { responses } = await named.predict(rest({}, headers), rest([], headers));
  expect(responses.map(({ status }) => status)).toEqual([200, 400]);
});

const maps = (count) => rest(emptyMaps(count), { 'Content-Type': 'application/msgpack' });
const counting = `let calls = 0;
  export const handle = (data) => data && (calls++, data.map(({ body }) => [calls, body.length]));`;

test('a body of too many objects is refused, and one of many is handled after the others', async () => {
  const counter = await serve(modelDir({ files: { 'handler.ts': counting } }));
  const { responses } = await counter.predict(
    maps(6e6),
    maps(2e5),
    rest(Array(2e5).fill([])),
    maps(2),
    rest([1]),
  );
  expect(json(responses[0])).toMatchObject({
    code: 400,
    message: expect.stringContaining('node.maxObjects'),
  });
  expect(responses.slice(1).map(json)).toEqual([
    [2, 2e5],
    [3, 2e5],
    [1, 2],
    [1, 1],
  ]);
});

test('the memory for bodies of many objects does not add up', async () => {
  const counter = await serve(modelDir({ files: { 'handler.ts': counting } }));
  await counter.predict(maps(2e6));
  const forOne = peakMemoryOf(counter.process.pid);
  const { responses } = await counter.predict(maps(2e6), maps(2e6));
  expect(responses.map(json)).toEqual([
    [2, 2e6],
    [3, 2e6],
  ]);
  expect(peakMemoryOf(counter.process.pid) / forOne).toBeLessThan(1.4);
});

test('an error status that the handler set fails a gRPC call', async () => {
  expect(
    await worker.predict(grpc({ status: 404, phrase: 'Not Found', echo: 'no such item' })),
  ).toMatchObject({ code: 404, message: 'Not Found: no such item' });
});

test('a 413 goes as its own status, because the frontend would turn that frame code into 507', async () => {
  expect(await worker.predict(rest({ refuse: 413 }))).toMatchObject({
    code: 200,
    responses: [{ status: 413 }],
  });
});

test('a handler cannot set the headers that frame the body', async () => {
  for (const name of ['ts_stream_next', 'Transfer-Encoding']) {
    expect((await worker.one(rest({ header: [name, 'true'] }))).headers).toEqual([]);
  }
});

test('__proto__ is plain data as a parameter, a header and a key', async () => {
  const handler = `export const handle = (data, context) => data?.map((row) => {
    context.setResponseHeader(0, '__proto__', context.getRequestHeader(0, '__proto__'));
    return [row, Object.keys(context.getAllRequestHeader(0)), ({}).polluted ?? null];
  })`;
  const echo = await serve(
    modelDir({ config: { node: { compactJson: true } }, files: { 'handler.ts': handler } }),
  );
  const request = rest(Buffer.from('{"__proto__":{"polluted":1}}'), {
    ['__proto__']: 'h',
    'Content-Type': 'application/json',
  });
  request.parameters[0].name = '__proto__';
  const response = await echo.one(request);
  expect(String(response.body)).toBe(
    '[{"__proto__":{"__proto__":{"polluted":1}}},["Host","explain","__proto__","Content-Type"],null]',
  );
  expect(header(response, '__proto__')).toBe('h');
});

test('MessagePack is returned when Accept asks for it', async () => {
  const response = await worker.one(rest({ floats: [1] }, { Accept: 'application/msgpack' }));
  expect(response.contentType).toBe('application/msgpack');
  expect(parseMsgpack(response.body)).toEqual({ floats: Buffer.from('0000803f', 'hex') });
});

test('TS_DECODE_INPUT_REQUEST=false leaves bodies as bytes', async () => {
  const raw = await serve(fixtureModel('probe.ts'), { env: { TS_DECODE_INPUT_REQUEST: 'false' } });
  expect(json(await raw.one(rest(1)))).toEqual({ body: { type: 'bytes', hex: '31' } });
});

test.each([
  ['none', /^Prediction failed$/],
  ['stack', /^Prediction failed: no good\n +at .*probe\.ts:\d+/],
])(
  'errorDetail: %s decides how much of a failure the client sees',
  async (errorDetail, message) => {
    const probe = await serve(fixtureModel('probe.ts', { node: { errorDetail } }));
    expect((await probe.predict(rest('x', { 'x-case': 'raise' }))).message).toMatch(message);
    await expect.poll(() => probe.log()).toMatch(/no good\n +at .*probe\.ts/);
  },
);

test("the limit that start passes on outranks the model's setting, and holds for errors too", async () => {
  const config = { node: { maxResponseSize: 1000 } };
  const [own, told] = [
    await scripted(config),
    await scripted(config, { env: { TORCHSERVE_NODE_MAX_RESPONSE_SIZE: '2000' } }),
  ];
  expect([
    (await own.predict(rest({ size: 1500 }))).code,
    (await told.predict(rest({ size: 1500 }))).code,
  ]).toEqual([500, 200]);
  const { responses } = await own.predict(rest({ throw: '\u0001'.repeat(3000) }), rest({}));
  expect(responses[0].body.length).toBeLessThan(1000);
});

describe('in async mode', () => {
  let overlapping;
  beforeAll(async () => {
    overlapping = await scripted(undefined, { flags: ['--async'] });
  });

  test("slow requests overlap, and none sees another's context", async () => {
    const requests = [600, 300, 1].map((wait) =>
      rest({ wait, whoami: true, log: `waited ${wait}` }),
    );
    requests.forEach((request) => overlapping.send(request));
    for (const { id } of requests.toReversed()) {
      const [response] = (await overlapping.next()).responses;
      expect([response.id, ...json(response)]).toEqual([id, id, id]);
    }
    await expect
      .poll(() => overlapping.records().map(({ requestIds }) => requestIds))
      .toEqual(requests.toReversed().map(({ id }) => [id]));
  });

  test.each([rest, grpc])('a failure is never a frame code', async (caller) => {
    const { code, responses } = await overlapping.predict(caller({ throw: 'x' }));
    expect([code, responses[0].status]).toEqual([200, 503]);
  });

  test.each([
    ['a REST result', rest({}), ['true:ok', 'false:']],
    ['a REST error', rest({ refuse: 400 }), [expect.stringMatching(/^plain:\{/), 'false:']],
    ['a gRPC result', grpc({}), ['false:ok']],
    ['a description', describeRequest(), ['false:{}']],
  ])(
    '%s ends with false, without which the frontend keeps the request',
    async (_, request, chunks) => {
      expect(chunksFor(request, [await overlapping.predict(request)])).toEqual(chunks);
    },
  );
});
