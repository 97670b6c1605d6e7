import { setTimeout as sleep } from 'node:timers/promises';
import { beforeAll, describe, expect, test } from 'vitest';
import { fixtureModel } from '../../support/files.js';
import { again, chunksFor, grpc, rest, serve, streamFlag } from '../../support/worker.js';

const scripted = (name, config = undefined, options = {}) =>
  serve(fixtureModel(`scripted.ts:${name}`, config), options);
const withoutEmpty = (chunks) => chunks.filter((chunk) => chunk !== 'true:');
const LATE_ERROR =
  'false:{"error":{"code":503,"type":"InternalServerException","message":"Prediction failed: midway"}}\n';

describe.each(['stream', 'generatorFunction', 'GeneratorClass', 'GeneratorBase', 'intermediate'])(
  '%s',
  (name) => {
    let worker;
    beforeAll(async () => {
      worker = await scripted(name);
    });
    const chunksOf = async (request) => chunksFor(request, await worker.frames(request));

    test.each([
      [[], ['plain:']],
      [['a'], ['true:a', 'false:']],
      [
        ['a', { n: 1 }, 'c'],
        ['true:a', 'true:{"n":1}\n', 'true:c', 'false:'],
      ],
    ])('streams %j over REST, never as a lone false', async (chunks, expected) => {
      expect(await chunksOf(rest({ chunks }))).toEqual(expected);
    });

    test('ends each of uneven streams exactly once', async () => {
      const requests = [['a'], [], ['b', 'c', 'd']].map((chunks) => rest({ chunks }));
      const frames = await worker.frames(...requests);
      expect(requests.map((request) => withoutEmpty(chunksFor(request, frames)))).toEqual([
        ['true:a', 'false:'],
        ['plain:'],
        ['true:b', 'true:c', 'true:d', 'false:'],
      ]);
    });

    test('ends with an error chunk after a failure halfway, and with a code before any chunk', async () => {
      expect(await chunksOf(rest({ chunks: ['a'], fail: 'midway' }))).toEqual([
        'true:a',
        LATE_ERROR,
      ]);
      expect((await worker.predict(rest({ chunks: [], fail: 'early' }))).code).toBe(503);
    });

    test('is joined for gRPC, whose failure halfway is then the frame code', async () => {
      expect(await chunksOf(grpc({ chunks: ['a', 'b'] }))).toEqual(['false:ab']);
      expect((await worker.predict(grpc({ chunks: ['a'], fail: 'midway' }))).code).toBe(503);
    });
  },
);

describe('defineStream', () => {
  let worker;
  beforeAll(async () => {
    worker = await scripted('stream');
  });

  test('a chunk leaves before the next is computed, even if that blocks', async () => {
    await worker.predict(rest({ count: 2, block: 500 }));
    const first = performance.now();
    await worker.next();
    expect(performance.now() - first).toBeGreaterThan(250);
    await worker.next();
  });

  test('a short stream is closed without waiting for a slow one', async () => {
    const [short, slow] = [rest({ count: 1, wait: 450 }), rest({ count: 3, wait: 300 })];
    const order = (await worker.frames(short, slow)).flatMap(({ responses }) => responses);
    expect(order.findIndex((response) => streamFlag(response) === 'false')).toBeLessThan(
      order.findIndex(({ body }) => String(body) === '2 '),
    );
  });

  test('a reader that stops reading stops the generator', async () => {
    const stalled = await scripted('stream');
    stalled.send(rest({ count: 10_000, size: 100_000, log: true }));
    await sleep(1000);
    expect(stalled.records().length).toBeGreaterThan(0);
    expect(stalled.records().length).toBeLessThan(50);
  });

  test('REST chunks wait for a gRPC request of the same batch, which may need the frame code', async () => {
    const reply = await worker.predict(
      rest({ count: 1e9, wait: 1 }),
      grpc({ count: 1, wait: 50, fail: 'late' }),
    );
    expect(reply).toMatchObject({
      code: 503,
      message: expect.stringContaining('of this batch failed'),
    });
    expect(String((await worker.one(grpc({ running: true }))).body)).toBe('0');
  });

  test('an endless stream that is joined stops at the size limit', async () => {
    expect((await worker.predict(grpc({ count: 1e9, size: 1e6 }))).message).toMatch(
      /max_response_size/,
    );
  });

  test('gRPC streams when node.grpcStreaming is set; a workflow never does', async () => {
    const config = { node: { grpcStreaming: true } };
    const request = grpc({ chunks: ['a', 'b'], fail: 'midway' });
    expect(chunksFor(request, await (await scripted('stream', config)).frames(request))).toEqual([
      'true:a',
      'true:b',
      LATE_ERROR,
    ]);
    const inFlow = rest({ chunks: ['a', 'b'] });
    expect(
      chunksFor(
        inFlow,
        await (await scripted('stream', config, { modelName: 'w__n' })).frames(inFlow),
      ),
    ).toEqual(['plain:ab']);
  });
});

test('stopping criteria work without continuous batching too', async () => {
  const requests = [rest({ chunks: ['a', 'b', 'c'] }), rest({ chunks: ['x'] })];
  const frames = await (await scripted('Stepper')).frames(...requests);
  expect(requests.map((request) => chunksFor(request, frames))).toEqual([
    ['true:a', 'true:b', 'false:c'],
    ['plain:x'],
  ]);
});

describe('under continuous batching', () => {
  const continuous = (name) => scripted(name, { continuousBatching: true });
  const step = async (worker, ...requests) => {
    const frame = await worker.predict(...requests);
    return frame.code === 200
      ? requests.map((request) => chunksFor(request, [frame]).join())
      : frame.code;
  };

  test('requests join and leave between steps', async () => {
    const worker = await continuous('Stepper');
    const [first, second] = [rest({ chunks: ['a', 'b'] }), rest({ chunks: ['x', 'y'] })];
    expect(await step(worker, first)).toEqual(['true:a']);
    expect(await step(worker, again(first), second)).toEqual(['false:b', 'true:x']);
    expect(await step(worker, again(second))).toEqual(['false:y']);
  });

  test('a generator is closed when its request stops arriving', async () => {
    const worker = await continuous('stream');
    const [leaving, staying] = [rest({ count: 99 }), rest({ count: 99 })];
    await step(worker, leaving, staying);
    expect(await step(worker, again(staying), rest({ running: true }))).toEqual([
      'true:1 ',
      'true:1',
    ]);
  });

  test('the last generator is closed when no message comes at all', async () => {
    const worker = await continuous('stream');
    const request = rest({ count: 99 });
    await step(worker, request);
    await sleep(10_500);
    expect(await step(worker, again(request), rest({ running: true }))).toEqual([
      expect.stringMatching(/^false:\{"error":\{"code":504/),
      'true:0',
    ]);
  });

  test('a gRPC request is left out of frames until it is whole', async () => {
    const worker = await continuous('Stepper');
    const request = grpc({ chunks: ['a', 'b'] });
    expect([await step(worker, request), await step(worker, request)]).toEqual([
      [''],
      ['false:ab'],
    ]);
  });

  test('a gRPC failure waits for the streams that have started', async () => {
    const worker = await continuous('stream');
    const [streaming, failing] = [rest({ count: 2 }), grpc([])];
    await step(worker, streaming);
    expect(await step(worker, again(streaming), failing)).toEqual(['true:1 ', '']);
    expect(await step(worker, again(streaming), failing)).toEqual(['false:', '']);
    expect(await step(worker, failing)).toBe(400);
  });

  test('a gRPC failure ends neither a joined stream that is under way nor one that comes later', async () => {
    const worker = await continuous('stream');
    const [joined, failing, later] = [grpc({ count: 2 }), grpc([]), rest({ count: 1 })];
    expect(await step(worker, joined, failing)).toEqual(['', '']);
    expect(await step(worker, joined, failing, later)).toEqual(['', '', 'true:0 ']);
    expect(await step(worker, joined, failing, again(later))).toEqual(['false:0 1 ', '', 'false:']);
    expect(await step(worker, failing)).toBe(400);
  });
});
