import { describe, expect, test } from 'vitest';
import { parseMetricLine } from '../../../src/sdk/metrics/line.js';
import { framesOf } from '../../../src/tools/worker-client/batch.js';
import { fixtureModel } from '../../support/files.js';
import { rest, serve } from '../../support/worker.js';

const timesOf = (worker, name) =>
  worker
    .metrics()
    .map(parseMetricLine)
    .filter((metric) => metric.name === name)
    .map(({ value }) => value);

describe.concurrent.each([
  ['default', {}, []],
  ['continuous', { continuousBatching: true }, []],
  ['async', { asyncCommunication: true }, ['--async']],
])('in the %s mode', (mode, config, flags) => {
  test.for([
    ['defineHandler', 'slow', { work: 300, echo: 'a' }, ['HandlerTime', 'ts_handler_inference']],
    ['defineStream', 'stream', { count: 3, wait: 110 }, ['HandlerTime']],
  ] as const)(
    "%s's time lasts until its last generator has ended",
    async ([, name, script, names], { expect }) => {
      const model = fixtureModel(`scripted.ts:${name}`, { ...config, handler: { profile: true } });
      const worker = await serve(model, { flags, batchSize: mode === 'async' ? 1 : 2 });
      const batch = mode === 'async' ? [rest(script)] : [rest({ chunks: ['a'] }), rest(script)];
      for await (const frame of framesOf(worker.process.socket, batch, config)) void frame;
      for (const metric of names) {
        await expect.poll(() => timesOf(worker, metric)).toHaveLength(1);
        expect(timesOf(worker, metric)[0]).toBeGreaterThanOrEqual(300);
      }
    },
  );
});

test('a stream whose client has left counts until it is closed', async () => {
  const worker = await serve(fixtureModel('scripted.ts:stream', { continuousBatching: true }));
  const left = rest({ count: 1e9, wait: 110 });
  await worker.predict(left);
  await worker.predict(rest({ count: 1e9 }));
  await expect
    .poll(() => worker.metrics().join('\n'))
    .toMatch(new RegExp(`HandlerTime.*${left.id}`));
  expect(timesOf(worker, 'HandlerTime')).toEqual([expect.toSatisfy((ms) => ms >= 100)]);
});
