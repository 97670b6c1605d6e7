// A generator that says it is still working gets empty chunks, so that the frontend looks for its client.

import { expect, test } from 'vitest';
import { framesOf, outcomeOf } from '../../../src/tools/worker-client/batch.js';
import { fixtureModel } from '../../support/files.js';
import { binary, elements, tensor } from '../../support/kserve.js';
import { again, chunksFor, grpc, rest, serve } from '../../support/worker.js';

const CONTINUOUS = { continuousBatching: true };
const MSGPACK = { Accept: 'application/msgpack' };
/** Long enough for an answer to be watched. */
const work = 2300;
const echo = [{ text: 'é' }];

/** Sends the requests as one batch to a new worker, and gives what each one's client gets. */
async function answersTo(requests, config: object = CONTINUOUS, load = {}) {
  const worker = await serve(fixtureModel('scripted.ts:slow', config), load);
  const frames = [];
  for await (const frame of framesOf(worker.process.socket, requests, config)) frames.push(frame);
  return requests.map((request) => {
    const { status, headers, body, failed } = outcomeOf(request.id, frames);
    const isWatched = chunksFor(request, frames)[0] === 'true:';
    return {
      status,
      type: headers['content-type'],
      body,
      failed,
      isWatched,
      code: frames.at(-1).code,
    };
  });
}

test.concurrent.for([
  ['JSON', '', 'application/json', (script) => rest({ ...script, echo })],
  ['MessagePack', '', 'application/msgpack', (script) => rest({ ...script, echo }, MSGPACK)],
  [
    'a stream',
    '',
    'text/plain; charset=utf-8',
    (script) => rest({ ...script, chunks: ['a', 'b'] }),
  ],
  [
    'an envelope',
    'kserve',
    'application/json',
    (script) => rest({ instances: [{ echo: 'a' }, { ...script, echo }] }),
  ],
] as const)('after empty chunks, %s is what a quick answer is', async ([, envelope, type, ask]) => {
  const [quick, slow] = await answersTo([ask({ work: 100 }), ask({ work })], CONTINUOUS, {
    envelope,
  });
  expect(quick).toMatchObject({ status: 200, type, failed: false, isWatched: false });
  expect(slow).toEqual({ ...quick, isWatched: true });
});

test.concurrent(
  'gRPC, a generator that yields undefined, and the default mode get no empty chunks',
  async () => {
    const answers = await Promise.all([
      answersTo([grpc({ work, echo }), rest({ work, echo, quiet: true })]),
      answersTo([rest({ work, echo })], {}),
    ]);
    expect(answers.flat().map(({ isWatched, body }) => [isWatched, JSON.parse(body)])).toEqual(
      Array(3).fill([false, echo]),
    );
  },
);

test.concurrent(
  'a KServe v2 answer in bytes needs its header, so it gets no empty chunks',
  async () => {
    const inputs = [{ ...tensor('t', 'BYTES', [1], ['']), work, echo: 'é' }];
    const [inJson, inBytes] = await answersTo([rest({ inputs }), binary(inputs)], CONTINUOUS, {
      envelope: 'kservev2',
    });
    expect(inJson).toMatchObject({ type: 'application/json', isWatched: true });
    expect(inBytes).toMatchObject({ type: 'application/octet-stream', isWatched: false });
    expect(inBytes.body.subarray(-6)).toEqual(elements('é'));
  },
);

test.concurrent('a late failure beside another request is a body that does not parse', async () => {
  const [thrown, packed, status, early, other] = await answersTo([
    rest({ work, fail: 'late' }),
    rest({ work, fail: 'late' }, MSGPACK),
    rest({ work, status: 404, echo: 'gone' }),
    rest({ work: 100, fail: 'early', code: 422 }),
    rest({ work: work + 500, echo }),
  ]);
  expect(String(thrown.body)).toBe(
    'The request failed.\n{"error":{"code":503,"type":"InternalServerException","message":"late"}}\n',
  );
  expect(packed.body[0]).toBe(0xc1);
  expect(String(status.body)).toMatch(/^The request failed\.\n.*404.*gone/);
  expect([thrown, packed, status, other].map(({ failed }) => failed)).toEqual([
    true,
    true,
    true,
    false,
  ]);
  expect(early.status).toBe(422);
  expect(JSON.parse(other.body)).toEqual(echo);
});

test.concurrent.for([
  [503, 503],
  [302, 500],
])("alone, a late %i is the frame's code %i, which breaks the connection", async ([code, sent]) => {
  const [answer, earlier] = await answersTo([rest({ work, fail: 'late', code }), rest({ echo })]);
  expect(earlier).toMatchObject({ status: 200, failed: false });
  expect(answer).toMatchObject({ isWatched: true, failed: true, code: sent });
});

test.concurrent('the generator of a watched request that stops coming is closed', async () => {
  const worker = await serve(fixtureModel('scripted.ts:slow', CONTINUOUS));
  const [endless, running] = [rest({ work: 1e9 }), () => rest({ running: true })];
  while (!(await worker.one(endless)));
  const { responses } = await worker.predict(again(endless), running());
  expect(responses.map(({ body }) => String(body))).toEqual(['', '1']);
  expect(String((await worker.one(running())).body)).toBe('0');
});
