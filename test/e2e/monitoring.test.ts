// The worker's metrics on the real frontend's Prometheus page, and its traces through that frontend.

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { load } from 'js-yaml';
import { beforeAll, expect, test } from 'vitest';
import { caller, startCollector } from '../support/collector.js';
import { cli, pack, postJson, startServer } from '../support/command.js';
import { fixture, fixtureModel, folderWith, modelDir, ROOT } from '../support/files.js';
import { archiver, frontendFolder, PYTHON, PYTHON_BIN, startStock } from '../support/torchserve.js';

const STOCK_FILE = join(PYTHON_BIN, '../lib/python3.11/site-packages/ts/configs/metrics.yaml');
const OUR_FILE = join(ROOT, 'deploy/metrics.yaml');
const store = folderWith();

beforeAll(async () => {
  const llama = modelDir({
    name: 'llama',
    from: '../packed/llama',
    handler: 'text_generation',
    config: { continuousBatching: true, batchSize: 4 },
    files: { './': { copy: fixture('packed/tokenizer') } },
  });
  const scripted = fixtureModel('scripted.ts:single', undefined, 'scripted');
  for (const dir of [llama, scripted, join(ROOT, 'examples/class')])
    await pack([dir, '--export-path', store]);
  const echo = folderWith({
    'echo.py': 'def handle(data, context):\n    return data and ["ok"]\n',
  });
  await archiver(store, 'python', ['--handler', join(echo, 'echo.py')]);
});

/** Polls the value of the page's first line that has this name and all these labels. */
const sample = (frontend, name, ...labels) =>
  expect.poll(
    async () => {
      const line = (await frontend.page())
        .split('\n')
        .find((text) => text.startsWith(`${name}{`) && labels.every((one) => text.includes(one)));
      return line && Number(line.split(' ').at(-1));
    },
    { timeout: 10_000 },
  );

const start = (frontend, flags, env = {}) =>
  startServer(['start', '--dt', '--python', PYTHON, '--model-store', store, ...flags], {
    cwd: frontend.dir,
    env: { ...frontend.env, ...env },
  });

test("deploy/metrics.yaml has all of the frontend's own declarations", () => {
  const [stock, ours] = [STOCK_FILE, OUR_FILE].map((path) => load(readFileSync(path, 'utf8')));
  expect(ours.ts_metrics).toEqual(stock.ts_metrics);
  expect(ours.model_metrics.gauge).toEqual(expect.arrayContaining(stock.model_metrics.gauge));
});

test('under start the page has them, the collector gets the spans, and a snapshot keeps both', async () => {
  const [frontend, collector] = await Promise.all([frontendFolder(), startCollector()]);
  const models = ['--models', 'scripted.mar', 'llama.mar', 'python.mar'];
  const server = await start(frontend, models, collector.env);
  const predict = (model, body, headers = {}) =>
    postJson(`${frontend.inference}/predictions/${model}`, body, { headers });

  const from = caller();
  const headers = { traceparent: from.traceparent, 'X-Request-ID': 'order-7' };
  const response = await predict('scripted', { wait: 300, log: 'hello' }, headers);
  await predict('scripted', { refuse: 422 });
  await predict('llama', { inputs: 'a', parameters: { min_new_tokens: 9, max_new_tokens: 9 } });
  expect(await (await predict('python', {})).text()).toBe('ok');

  const [scripted, llama] = ['ModelName="scripted"', 'ModelName="llama"'];
  await sample(frontend, 'ts_model_errors_total', scripted, 'Code="422"').toBe(1);
  await sample(frontend, 'ts_model_latency_seconds_bucket', scripted, 'le="0.25"').toBe(1);
  await sample(frontend, 'ts_model_latency_seconds_bucket', scripted, 'le="10.0"').toBe(2);
  await sample(frontend, 'ts_model_batch_size_sum', scripted).toBe(2);
  await sample(frontend, 'ts_model_generated_tokens_total', llama).toBe(9);
  await sample(frontend, 'ts_model_prompt_tokens_total', llama).toBeGreaterThan(0);
  await sample(frontend, 'ts_model_cached_tokens_total', llama).toBe(0);
  await sample(frontend, 'ts_model_first_token_seconds_bucket', llama, 'le="10.0"').toBe(1);
  await sample(frontend, 'ts_model_cache_usage_ratio', llama).toBe(0);
  await sample(frontend, 'PredictionTime', 'ModelName="python"').toBeGreaterThanOrEqual(0);
  await sample(frontend, 'ts_inference_requests_total', 'model_name="scripted"').toBe(2);

  const span = await collector.spanOf(from);
  expect(span.attributes['torchserve.request_id']).toBe(response.headers.get('x-request-id'));
  expect(collector.outline(span)).toBe('handle(preprocess() inference() postprocess())');
  expect(frontend.modelLog()).toContain(
    `"traceIds":["${from.traceId}"],"clientRequestIds":["order-7"],"msg":"hello"`,
  );

  await server.stop();
  const restored = await start(frontend, []);
  expect(restored.log()).toContain('restores the snapshot');
  await predict('scripted', {});
  await sample(frontend, 'ts_model_batch_size_count', scripted).toBe(1);
  await restored.stop();
});

test("start takes the file that check prints, which keeps the frontend's own metrics", async () => {
  const { stdout } = await cli(['check', join(store, 'class.mar')]);
  const frontend = await frontendFolder(
    { metrics_config: 'metrics.yaml' },
    { 'metrics.yaml': stdout.slice(stdout.indexOf('# metrics.yaml')) },
  );
  const server = await start(frontend, ['--ncs', '--models', 'class.mar']);
  await postJson(`${frontend.inference}/predictions/class`, [1, 2, 3]);
  await sample(frontend, 'ValuesScaled').toBe(3);
  await sample(frontend, 'ts_model_batch_size_sum').toBe(1);
  await sample(frontend, 'PredictionTime').toBeGreaterThanOrEqual(0);
  await sample(frontend, 'Requests2XX').toBeGreaterThan(0);
  await server.stop();
});

test('a stock server takes deploy/metrics.yaml, and hands the OTEL variables to its workers', async () => {
  const [collector, from] = [await startCollector(), caller()];
  const frontend = await startStock(store, {
    properties: { metrics_config: OUR_FILE },
    models: ['scripted.mar', 'python.mar'],
    env: collector.env,
  });
  const headers = { traceparent: from.traceparent };
  await postJson(`${frontend.inference}/predictions/scripted`, { throw: 'no' }, { headers });
  await postJson(`${frontend.inference}/predictions/python`, {});
  await sample(frontend, 'ts_model_errors_total', 'ModelName="scripted"', 'Code="503"').toBe(1);
  await sample(frontend, 'PredictionTime', 'ModelName="python"').toBeGreaterThanOrEqual(0);
  await sample(frontend, 'Requests2XX').toBeGreaterThan(0);
  expect((await collector.spanOf(from)).attributes['error.type']).toBe('503');
  await frontend.stop();
});
