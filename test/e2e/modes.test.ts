// Streams, batching modes and faults behind the real frontend, from REST and from gRPC.

import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { pack, postJson } from '../support/command.js';
import { fixtureModel, folderWith } from '../support/files.js';
import { grpcClient } from '../support/grpc.js';
import { startStock } from '../support/torchserve.js';

const batching = { batchSize: 4, maxBatchDelay: 100 };
const continuous = { ...batching, continuousBatching: true };
const sequences = {
  ...batching,
  sequenceBatching: true,
  maxNumSequence: 4,
  maxSequenceJobQueueSize: 4,
  sequenceMaxIdleMSec: 60_000,
};
const MODELS = {
  single: ['single', { batchSize: 8, maxBatchDelay: 300 }],
  a__b: ['single', { batchSize: 2, maxBatchDelay: 10_000 }],
  hurried: ['single', { responseTimeout: 2 }],
  singleAsync: ['single', { asyncCommunication: true }],
  stream: ['stream', batching],
  streamContinuous: ['stream', continuous],
  streamAsync: ['stream', { asyncCommunication: true }],
  grpcStream: ['stream', { ...batching, node: { grpcStreaming: true } }],
  grpcStreamAsync: ['stream', { asyncCommunication: true, node: { grpcStreaming: true } }],
  generatorFunction: ['generatorFunction', batching],
  generatorClass: ['GeneratorClass', continuous],
  generatorBase: ['GeneratorBase', batching],
  intermediate: ['intermediate', batching],
  stepper: ['Stepper', continuous],
  singleSequences: ['single', sequences],
  totals: ['Totals', sequences],
  totalsContinuous: [
    'Totals',
    { ...sequences, continuousBatching: true, maxNumSequence: 1, batchSize: 1 },
  ],
};

let server, grpc, pids;
const call = (model, body, init = {}) =>
  postJson(`${server.inference}/predictions/${model}`, body, {
    signal: AbortSignal.timeout(30_000),
    ...init,
  });
const text = async (model, body, init = {}) => (await call(model, body, init)).text();
const workerPids = () =>
  Promise.all(Object.keys(MODELS).map(async (model) => (await server.workersOf(model))[0].pid));

beforeAll(async () => {
  const store = folderWith();
  for (const [name, [handler, config]] of Object.entries(MODELS)) {
    await pack([fixtureModel(`scripted.ts:${handler}`, config, name), '--export-path', store]);
  }
  server = await startStock(store, { properties: { model_metrics_auto_detect: true } });
  grpc = await grpcClient(server.grpcPort);
  pids = await workerPids();
});

// Nothing in this file may cost a worker its life.
afterAll(async () => expect(await workerPids()).toEqual(pids));

describe.each([
  'stream',
  'streamContinuous',
  'streamAsync',
  'generatorFunction',
  'generatorClass',
  'generatorBase',
  'intermediate',
])('%s', (model) => {
  const STREAMS = [[], ['a'], [...'abcdefgh'], ['x', 'y']];

  test('streams of no, one and many chunks reach REST and both gRPC calls, alone and in one batch', async () => {
    const callers = [
      (body) => text(model, body),
      (body) => grpc.predict(model, body),
      async (body) => (await grpc.stream(model, body)).join(''),
    ];
    const expected = STREAMS.map((chunks) => chunks.join(''));
    for (const [offset, caller] of callers.entries()) {
      expect(await caller({ chunks: [] })).toBe('');
      expect(await Promise.all(STREAMS.map((chunks) => caller({ chunks })))).toEqual(expected);
      expect(
        await Promise.all(
          STREAMS.map((chunks, index) => callers[(index + offset) % 3]({ chunks })),
        ),
      ).toEqual(expected);
    }
  });

  test('an error halfway ends a REST stream with an error chunk, and fails a gRPC call', async () => {
    const script = { chunks: ['a', 'b'], fail: 'midway' };
    // Under async, only a body can tell gRPC of a failure.
    if (model === 'streamAsync')
      expect(JSON.parse(await grpc.predict(model, script)).code).toBe(503);
    else await expect(grpc.stream(model, script)).rejects.toThrow(/midway/);
    expect(await text(model, script)).toMatch(/^ab\{"error":\{"code":503,.*midway"}}\n$/);
    expect((await call(model, { chunks: [], fail: 'early' })).status).toBe(503);
  });
});

test.each(['stream', 'streamContinuous', 'streamAsync'])(
  '%s delivers each chunk before it computes the next',
  async (model) => {
    const chunks = [];
    for await (const chunk of (await call(model, { count: 3, block: 200 })).body)
      chunks.push(Buffer.from(chunk).toString());
    expect(chunks).toEqual(['0 ', '1 ', '2 ']);
  },
);

test('a short stream ends while a slow one in its batch goes on', async () => {
  const slow = text('stream', { count: 4, wait: 400 });
  expect(await Promise.race([slow, text('stream', { count: 1, wait: 600, tag: 'short' })])).toBe(
    'short0 ',
  );
  expect(await slow).toBe('0 1 2 3 ');
});

test.each(['grpcStream', 'grpcStreamAsync'])(
  '%s streams over gRPC, and ends with an empty message or an error chunk',
  async (model) => {
    const scripts = [
      { chunks: [] },
      { chunks: ['a'] },
      { chunks: ['a', 'b', 'c'], wait: 20 },
      { chunks: ['a'], fail: 'midway' },
    ];
    const expected = [
      [''],
      ['a', ''],
      ['a', 'b', 'c', ''],
      ['a', expect.stringMatching(/^\{"error".*midway/)],
    ];
    for (const [index, script] of scripts.entries())
      expect(await grpc.stream(model, script)).toEqual(expected[index]);
    const together = await Promise.all(
      scripts.slice(0, 3).map((script) => grpc.stream(model, script)),
    );
    expect(together.map((chunks) => chunks.join(''))).toEqual(['', 'a', 'abc']);
  },
);

describe('continuous batching', () => {
  const running = () => text('streamContinuous', { running: true });

  test('stopping criteria serve REST and gRPC together', async () => {
    const answers = [
      text('stepper', { chunks: ['a'] }),
      text('stepper', { chunks: [...'bcd'] }),
      grpc.predict('stepper', { chunks: [...'efgh'] }),
    ];
    expect(await Promise.all(answers)).toEqual(['a', 'bcd', 'efgh']);
  });

  test('a request joins one that is under way, and a client that leaves has its generator closed', async () => {
    const endless = await call('streamContinuous', { count: 1e9, wait: 5 });
    expect(await running()).toBe('1');
    await endless.body.cancel();
    await expect.poll(running, { timeout: 5000 }).toBe('0');
  });

  test('a gRPC failure beside a running stream is a failure, and the stream is whole', async () => {
    const streaming = await call('streamContinuous', { count: 5, wait: 200 });
    await expect(grpc.predict('streamContinuous', [])).rejects.toThrow(/Invalid input/);
    expect(await streaming.text()).toBe('0 1 2 3 4 ');
  });
});

test('a model with "__" in its name fails a bad REST request alone', async () => {
  const responses = await Promise.all([call('a__b', { echo: 'a' }), call('a__b', [])]);
  expect(responses.map(({ status }) => status)).toEqual([200, 400]);
});

test("a gRPC client is not told what was wrong with another's request", async () => {
  const calls = [{ echo: 'a' }, { throw: 'a secret' }].map((body) => grpc.predict('a__b', body));
  const [{ reason }] = await Promise.allSettled(calls);
  expect(reason.message).toMatch(/^14 UNAVAILABLE: A request of this batch failed/);
  expect(reason.message).not.toContain('secret');
});

test('a request that would outlast the responseTimeout gets a 503 from a worker that lives', async () => {
  expect(await (await call('hurried', { wait: 60_000 })).json()).toMatchObject({
    code: 503,
    message: expect.stringContaining('responseTimeout of 2 s'),
  });
  expect(await text('hurried', { echo: 'a' })).toBe('a');
});

describe('sequence batching', () => {
  const add = (model, id, body) => text(model, body, { headers: { ts_request_sequence_id: id } });

  test('interleaved sequences keep their own state, over REST and gRPC', async () => {
    const opened = await call('totals', { add: 1 });
    const id = opened.headers.get('ts_request_sequence_id');
    expect([
      await opened.text(),
      await add('totals', 'other', { add: 10 }),
      await add('totals', id, { add: 2 }),
    ]).toEqual(['1', '10', '3']);
    expect(await grpc.sequence('totals', 'streamed', [{ add: 5 }, { add: 6 }])).toEqual([
      '5',
      '11',
    ]);
  });

  test('a bad request in a gRPC sequence is answered in its place, since a frame code would stop the model', async () => {
    const answers = await grpc.sequence('singleSequences', 'one', [
      { echo: 'a' },
      [],
      { echo: 'c' },
    ]);
    expect(answers).toEqual(['a', expect.stringContaining('"code": 400'), 'c']);
  });

  test('with continuous batching, ending a sequence frees its slot', async () => {
    for (const id of ['first', 'second']) {
      await expect.poll(() => add('totalsContinuous', id, { add: 1 }), { timeout: 5000 }).toBe('1');
      expect(await add('totalsContinuous', id, { add: 2, end: true })).toBe('3');
    }
  });
});

test("async requests overlap, never see each other's context, and fail alone", async () => {
  const start = performance.now();
  const failing = call('singleAsync', { wait: 300, throw: 'x' });
  const responses = await Promise.all(
    Array.from({ length: 10 }, () => call('singleAsync', { wait: 1000, whoami: true })),
  );
  expect(performance.now() - start).toBeLessThan(5000);
  for (const response of responses)
    expect(await response.json()).toEqual(Array(2).fill(response.headers.get('x-request-id')));
  expect((await failing).status).toBe(503);
});

describe.each([
  [[], 400, /Invalid input/],
  [{ size: 6_553_501 }, 500, /max_response_size/],
  [{ status: -1 }, 500, /status -1/],
  [{ status: 100 }, 500, /status 100/],
  [{ status: 200, phrase: 'a\nb' }, 500, /phrase/],
  [{ header: ['a b', 'c'] }, 500, /header name/],
  [{ header: ['a', 'b\nc'] }, 500, /one line/],
  [{ throw: 7 }, 503, /Prediction failed: 7/],
  [{ refuse: 413 }, 413, /refused/],
])('the fault %j', (script, code, message) => {
  test('fails one of eight REST requests', async () => {
    const [failed, ...others] = await Promise.all(
      [script, ...Array(7).fill({})].map((body) => call('single', body)),
    );
    expect([failed.status, ...others.map(({ status }) => status)]).toEqual([
      code,
      ...Array(7).fill(200),
    ]);
    expect((await failed.json()).message).toMatch(message);
  });

  test('is an error to both gRPC calls', async () => {
    await expect(grpc.predict('single', script)).rejects.toThrow(message);
    await expect(grpc.stream('single', script)).rejects.toThrow(message);
  });
});

test('every head that the worker lets through, the frontend can send', async () => {
  const response = await call('single', {
    status: 999,
    phrase: 'é\t~',
    header: ["!#$%&'*+.^_`|~-", ' \té ÿ '],
  });
  expect([response.status, response.headers.get("!#$%&'*+.^_`|~-")]).toEqual([999, 'é ÿ']);
  expect(await text('single', { size: 6_553_500 })).toHaveLength(6_553_500);
});

test('request text cannot forge a metric or stop the log, and odd dimensions are kept', async () => {
  const forged = [...'\n\r\u0085\u2028\u2029']
    .map(
      (end) =>
        `${end}[METRICS]Forged.Count:1|#|#type:COUNTER|#hostname:h,1${end}[PID]99999999999${end}`,
    )
    .join('');
  await call('single', { log: forged, write: forged, reject: forged, dimension: forged });
  await call('single', { dimension: 'a|b,c:d' });
  await expect.poll(server.page).toMatch(/^Seen\{Text="a_b_c_d",ModelName="single"/m);
  expect(await server.page()).not.toMatch(/^Forged/m);
});

test('a handler that cannot explain says so, and one with nothing to describe still answers', async () => {
  expect((await postJson(`${server.inference}/explanations/single`, {})).status).toBe(501);
  // describe-loop.test.ts has continuous batching, under which the frontend does not recover.
  const response = await fetch(`${server.management}/models/singleAsync?customized=true`);
  expect((await response.json())[0].customizedMetadata).toEqual({});
});
