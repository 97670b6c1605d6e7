import { describe, expect, test } from 'vitest';
import { modelDir } from '../support/files.js';
import { again, chunksFor, json, rest, serve, streamFlag } from '../support/worker.js';

const TOO_LATE = /cannot be finished within the model's responseTimeout of 2 s/;

const serveCode = (code, config = { responseTimeout: 2 }, options = {}) =>
  serve(modelDir({ files: { 'handler.ts': code }, config }), options);

const WAITS = `
import { setTimeout as sleep } from 'node:timers/promises';
import { defineHandler } from 'torchserve-node';
export const handle = defineHandler({ inference: (batch, _, context) => plain(batch.map((body) => ({ body })), context) });
export async function plain(data, context) {
  if (!data) return null;
  const { ms, listens, spins } = data[0].body;
  if (spins) while (!context.signal.aborted);
  else await sleep(ms, null, listens && { signal: context.signal }).catch(() => undefined);
  return data.map(() => ({ aborted: context.signal.aborted, code: context.signal.reason?.errorCode }));
}`;

const STREAMS = `
import { setTimeout as sleep } from 'node:timers/promises';
import { defineStream } from 'torchserve-node';
export const handle = defineStream({
  async *stream({ gaps, throws, hangs }) {
    if (throws) setTimeout(() => { throw new Error('the callback broke'); }, 10);
    for (const gap of gaps) yield await sleep(gap, '.');
    if (hangs) await new Promise(() => undefined);
  },
});`;

describe.concurrent('the deadline', () => {
  test('fails a handler that does not answer, and the next batch has its own time', async () => {
    const worker = await serveCode(WAITS);
    const start = performance.now();
    expect(await worker.predict(rest({ ms: 60_000 }))).toMatchObject({
      code: 503,
      message: expect.stringMatching(TOO_LATE),
    });
    expect(performance.now() - start).toBeGreaterThan(1600);
    expect(json(await worker.one(rest({ ms: 1 })))).toEqual({ aborted: false });
  });

  test.each([{ ms: 60_000, listens: true }, { spins: true }])(
    'is a signal, in time for an answer of its own: %o',
    async (body) => {
      const worker = await serveCode(WAITS);
      expect(json(await worker.one(rest(body)))).toEqual({ aborted: true, code: 503 });
    },
  );

  test.each([
    ['node.deadline: false', { responseTimeout: 1, node: { deadline: false } }, []],
    ['a longer node.deadline', { responseTimeout: 1, node: { deadline: 60 } }, []],
    ['async mode', { responseTimeout: 1 }, ['--async']],
  ])("is not the config's with %s", async (_, config, flags) => {
    const worker = await serveCode(WAITS, config, { flags });
    expect(json(await worker.one(rest({ ms: 1200 })))).toEqual({ aborted: false });
  });

  test("is only a signal to a handler of TorchServe's shapes, whose calls must not overlap", async () => {
    const worker = await serveCode(WAITS, undefined, { handler: 'handler.ts:plain' });
    expect(json(await worker.one(rest({ ms: 2500 })))).toEqual({ aborted: true, code: 503 });
  });

  test("starts anew with each chunk, as the frontend's does", async () => {
    const worker = await serveCode(STREAMS);
    const sent = rest({ gaps: [700, 700, 700, 700], hangs: true });
    const chunks = chunksFor(sent, await worker.frames(sent));
    expect(chunks.slice(0, -1)).toEqual(Array(4).fill('true:.'));
    expect(chunks.at(-1)).toMatch(TOO_LATE);
  });

  test('ends only the stream that hangs, under continuous batching', async () => {
    const worker = await serveCode(STREAMS, { responseTimeout: 2, continuousBatching: true });
    const [sound, hanging] = [rest({ gaps: [1, 1, 1] }), rest({ gaps: [], hangs: true })];
    const frames = [await worker.predict(sound, hanging)];
    expect(chunksFor(hanging, frames)).toEqual([expect.stringMatching(TOO_LATE)]);
    while (streamFlag(frames.at(-1).responses[0]) === 'true')
      frames.push(await worker.predict(again(sound)));
    expect(chunksFor(sound, frames)).toEqual(['true:.', 'true:.', 'true:.', 'false:']);
  });
});

describe.concurrent('a callback that throws', () => {
  test.each([
    ['at once', []],
    ['after more chunks', [100, 100]],
  ])('fails a stream that waits for it %s', async (_, gaps) => {
    const worker = await serveCode(STREAMS, {});
    const frames = await worker.frames(rest({ gaps, throws: true, hangs: true }));
    const { code, message, responses } = frames.at(-1);
    expect(`${code} ${message} ${responses[0].body}`).toMatch(/503.*the callback broke/);
  });

  test('fails such a stream under continuous batching', async () => {
    const worker = await serveCode(STREAMS, { continuousBatching: true });
    const frame = await worker.predict(rest({ gaps: [], throws: true, hangs: true }));
    expect(frame).toMatchObject({ code: 503, message: expect.stringContaining('callback broke') });
  });

  test('leaves a stream that flows on', async () => {
    const worker = await serveCode(STREAMS, {});
    const sent = rest({ gaps: Array(6).fill(500), throws: true });
    expect(chunksFor(sent, await worker.frames(sent))).toEqual([
      ...Array(6).fill('true:.'),
      'false:',
    ]);
  });
});

const LATE = `
import { defineHandler, sendIntermediatePredictResponse } from 'torchserve-node';
let kept, wake, late;
export const handle = defineHandler({ initialize: (context) => void (kept = context), inference });
async function inference([{ name, hangs }]) {
  const send = async () => sendIntermediatePredictResponse([name], kept.requestIds, 'ok', 200, kept);
  if (hangs) await (late = new Promise((resolve) => (wake = resolve)).then(send));
  wake();
  await late.catch(() => undefined);
  await send();
  return ['end'];
}`;

test("code that outlives its deadline does not reach the next batch's client through a kept context", async () => {
  const worker = await serveCode(LATE);
  expect(await worker.predict(rest({ name: 'first', hangs: true }))).toMatchObject({ code: 503 });
  for (const name of ['second', 'third']) {
    const sent = rest({ name });
    expect(chunksFor(sent, await worker.frames(sent))).toEqual([`true:${name}`, 'false:end']);
  }
});
