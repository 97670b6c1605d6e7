import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parseMetricLine } from '../../../src/sdk/metrics/line.js';
import { framesOf } from '../../../src/tools/worker-client/batch.js';
import { fixture, fixtureModel, folderWith, modelDir, ROOT } from '../../support/files.js';
import { staggeredAnswers } from '../../support/generation.js';
import { again, describeRequest, grpc, json, rest, serve } from '../../support/worker.js';

const DECLARED = { flags: ['--metrics-config', join(ROOT, 'deploy/metrics.yaml')] };

/** Stops the worker, and gives the values of each ts_model_* metric, with any label of its own. */
async function recordedBy(worker) {
  worker.process.socket.close();
  await worker.process.exited;
  const values = {};
  for (const { name, dimensions, value } of worker.metrics().map(parseMetricLine)) {
    if (name.startsWith('ts_model_'))
      (values[[name.slice(9), ...dimensions.slice(0, -2)].join(' ')] ??= []).push(value);
  }
  return values;
}

const generator = (config) =>
  modelDir({
    from: '../packed/llama',
    handler: 'text_generation',
    config,
    files: { './': { copy: fixture('packed/tokenizer') } },
  });

test('a batch gives its size, its seconds, and its failures by the code that each client got', async () => {
  const worker = await serve(fixtureModel('scripted.ts:single'), DECLARED);
  const bodies = [{ wait: 100 }, { refuse: 422 }, { refuse: 422 }, { status: 404 }];
  await worker.predict(...bodies.map((body) => rest(body)));
  await worker.predict(describeRequest());
  // One gRPC request's failure fails its whole frame.
  expect((await worker.predict(rest({}), grpc({ refuse: 400 }))).code).toBe(503);
  const { latency_seconds: latencies, ...others } = await recordedBy(worker);
  expect(others).toEqual({
    batch_size: [4, 2],
    'errors_total Code:422': [2],
    'errors_total Code:404': [1],
    'errors_total Code:503': [2],
  });
  expect(latencies).toHaveLength(2);
  expect(latencies[0]).toSatisfy((seconds) => seconds > 0.09 && seconds < 10);
});

test('a stream that fails after its first chunk counts as an error', async () => {
  const worker = await serve(fixtureModel('scripted.ts:stream'), DECLARED);
  await worker.frames(rest({ count: 2, fail: 'late' }));
  expect((await recordedBy(worker))['errors_total Code:503']).toEqual([1]);
});

test('only what is declared, with its own type and dimensions, is written', async () => {
  const dir = folderWith({
    'metrics.yaml': `model_metrics:
      gauge: [{ name: ts_model_latency_seconds, unit: s, dimensions: [ModelName, Level] }]
      counter: [{ name: ts_model_errors_total, unit: count, dimensions: [ModelName, Level] }]
      histogram: [{ name: ts_model_batch_size, unit: count, dimensions: [ModelName, Level] }]`,
  });
  for (const [flags, expected] of [
    [[], {}],
    [['--metrics-config', join(dir, 'metrics.yaml')], { batch_size: [1] }],
  ]) {
    const worker = await serve(fixtureModel('scripted.ts:single'), { flags });
    await worker.predict(rest({ refuse: 400 }));
    expect(await recordedBy(worker)).toEqual(expected);
  }
});

test("a generator's tokens are those of OpenAI's usage, and its warm-up is not counted", async () => {
  const worker = await serve(generator({ handler: { maxLength: 256 } }), DECLARED);
  const body = { prompt: 'The ferry leaves at dawn. '.repeat(5), max_tokens: 5, n: 2, seed: 1 };
  const usages = [];
  for (let time = 0; time < 2; time++)
    usages.push(json(await worker.one(rest(body, { url_path: 'v1/completions' }))).usage);
  expect(usages[1].prompt_tokens_details.cached_tokens).toBeGreaterThan(0);
  expect(await recordedBy(worker)).toMatchObject({
    prompt_tokens_total: usages.map((usage) => usage.prompt_tokens),
    generated_tokens_total: usages.map((usage) => usage.completion_tokens),
    cached_tokens_total: usages.map((usage) => usage.prompt_tokens_details.cached_tokens),
  });
});

test('a long recording has new tokens for each window, one time to the first, and no prompt', async () => {
  const worker = await serve(fixture('released/speech-1/whisper'), DECLARED);
  const batch = [rest(readFileSync(fixture('audio/notes.wav')))];
  for await (const frame of framesOf(worker.process.socket, batch, { continuousBatching: true }))
    void frame;
  const recorded = await recordedBy(worker);
  expect(new Set(recorded.prompt_tokens_total)).toEqual(new Set([0]));
  expect(recorded.generated_tokens_total.filter((count) => count > 0).length).toBeGreaterThan(1);
  expect(recorded.first_token_seconds).toHaveLength(1);
});

test('a client that leaves is no error and has no latency, but its tokens count', async () => {
  const config = { continuousBatching: true, node: { speculation: false } };
  const worker = await serve(generator(config), DECLARED);
  const parameters = { min_new_tokens: 40, max_new_tokens: 40 };
  const left = rest({ inputs: 'a', parameters, stream: true });
  await worker.predict(left);
  await worker.predict(again(left));
  await worker.predict(describeRequest());
  await expect.poll(() => worker.metrics().join()).toContain('generated_tokens');
  const recorded = await recordedBy(worker);
  expect(Object.keys(recorded).join()).not.toMatch(/errors|latency/);
  expect(recorded).toMatchObject({ generated_tokens_total: [2], batch_size: [1, 1] });
});

test('under continuous batching a request has one latency, and the cache fills and empties', async () => {
  const worker = await serve(generator({ continuousBatching: true }), DECLARED);
  const parameters = { min_new_tokens: 40, max_new_tokens: 40 };
  await staggeredAnswers(worker, [{ inputs: 'a', parameters }], 0);
  const recorded = await recordedBy(worker);
  expect(recorded.generated_tokens_total).toEqual([40]);
  expect([recorded.latency_seconds.length, recorded.first_token_seconds.length]).toEqual([1, 1]);
  expect(recorded.first_token_seconds[0]).toBeGreaterThan(0);
  expect(recorded.first_token_seconds[0]).toBeLessThan(recorded.latency_seconds[0]);
  // The prompt's tokens, and all new ones but the last.
  const held = recorded.prompt_tokens_total[0] + 39;
  const room = Number(/which holds (\d+) tokens/.exec(worker.log())[1]);
  const [full, ...later] = recorded.cache_usage_ratio;
  expect([Math.round(full * room), ...later]).toEqual([held, 0]);
});
