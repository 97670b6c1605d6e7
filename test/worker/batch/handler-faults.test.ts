// Handlers that misbehave, or lean on what the Python worker happens to do.

import { expect, test } from 'vitest';
import { fixtureModel, modelDir } from '../../support/files.js';
import {
  again,
  chunksFor,
  describeRequest,
  grpc,
  json,
  rest,
  serve,
} from '../../support/worker.js';

const withSource = (source, config = undefined, options = {}) =>
  serve(
    modelDir({
      config,
      files: {
        'handler.ts': `import { sendIntermediatePredictResponse as send } from 'torchserve-node'; ${source}`,
      },
    }),
    options,
  );

test('a chunk goes to the request whose id was given, and never to a later batch', async () => {
  const worker = await withSource(`let kept, stale; export async function handle(data, context) {
    if (!data) return void (kept = context);
    if (stale) return Promise.resolve().then(() => send(['secret'], stale, '', 200, kept)).catch(() => ['refused']);
    stale = context.requestIds;
    await send(['second'], { 0: context.requestIds[1] }, '', 200, context);
    return ['', ''];
  }`);
  const requests = [rest('a'), rest('b')];
  const frames = await worker.frames(...requests);
  expect(requests.map((request) => chunksFor(request, frames))).toEqual([
    ['plain:'],
    ['true:second', 'false:'],
  ]);
  const later = rest('c');
  expect(chunksFor(later, await worker.frames(later))).toEqual(['plain:refused']);
});

test.each([[[]], [['--async']]])(
  'a throw in a callback fails the call that waits for it, with the flags %j',
  async (flags) => {
    const worker = await withSource(
      `export const handle = (data) => data && new Promise((resolve) => setTimeout(() => resolve([JSON.parse(data[0].body)])))`,
      undefined,
      { flags },
    );
    expect([(await worker.one(rest('{x'))).status, (await worker.one(rest('1'))).status]).toEqual([
      503, 200,
    ]);
  },
);

test('a stopping criterion that is set once lasts for the whole stream', async () => {
  const source = `let n = 0; export function handle(data, context) {
    if (data?.[0].body) context.stoppingCriteria = [(result) => result === '3'];
    return data && [String(++n)];
  }`;
  const worker = await withSource(source, { continuousBatching: true });
  const request = rest('go');
  const frames = [
    await worker.predict(request),
    await worker.predict(again(request)),
    await worker.predict(again(request)),
  ];
  expect(chunksFor(request, frames)).toEqual(['true:1', 'true:2', 'false:3']);
});

test('a generator answers a describe request once, and cannot explain unless it looks', async () => {
  const worker = await withSource(`export async function* handle() { yield ['a']; yield ['b']; }`);
  const request = describeRequest();
  expect(chunksFor(request, await worker.frames(request))).toEqual(['plain:ab']);
  expect((await worker.predict(rest('x', { explain: 'True' }))).code).toBe(501);
});

test('a character that is split between chunks arrives whole', async () => {
  const request = grpc({ chunks: [...'a🙂'.split('')] });
  expect(String((await (await serve(fixtureModel('scripted.ts:stream'))).one(request)).body)).toBe(
    'a🙂',
  );
});

test('under an envelope, an object that is yielded again keeps each of its states', async () => {
  const worker = await withSource(
    `export const handle = (data) => data?.map(function* () { for (const state = { n: 0 }; state.n < 2; state.n++) yield state; })`,
    undefined,
    { envelope: 'json' },
  );
  expect(json(await worker.one(rest({ instances: [1] })))).toEqual({
    predictions: [[{ n: 0 }, { n: 1 }]],
  });
});

test('a result that only MessagePack cannot hold fails the client that asked for it', async () => {
  const worker = await withSource(`export const handle = (data) => data?.map(() => 10n ** 30n)`);
  const { responses } = await worker.predict(rest('', { Accept: 'application/msgpack' }), rest(''));
  expect(responses.map(({ status }) => status)).toEqual([503, 200]);
});

test('request text cannot pass a parse error off as a lack of memory', async () => {
  const worker = await withSource(
    `export const handle = (data) => data?.map(({ body }) => JSON.parse(body))`,
  );
  expect((await worker.predict(rest('bad_alloc'))).code).toBe(503);
});
