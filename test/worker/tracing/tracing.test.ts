import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { caller, startCollector } from '../../support/collector.js';
import { pack } from '../../support/command.js';
import { fixture, fixtureModel, folderWith, modelDir, ROOT } from '../../support/files.js';
import { again, describeRequest, rest, serve, streamFlag } from '../../support/worker.js';

const [SERVER, ERROR] = [2, 2];
const STAGES = 'handle(preprocess() inference() postprocess())';
const STOCK_METRICS =
  'model_metrics: { gauge: [{ name: PredictionTime, unit: ms, dimensions: [ModelName, Level] }] }';
const traced = (body, { traceparent }, headers = {}) => rest(body, { traceparent, ...headers });
const scripted = (env, name = 'single', options = {}) =>
  serve(fixtureModel(`scripted.ts:${name}`), { env, ...options });

let collector;
beforeAll(async () => void (collector = await startCollector()));

test("each trace of a batch gets the request's span, with the stages and the model's run inside it", async () => {
  const worker = await serve(modelDir({ from: 'affine', handler: 'base_handler' }), {
    env: { ...collector.env, OTEL_SERVICE_NAME: 'shop', OTEL_RESOURCE_ATTRIBUTES: 'zone=b' },
  });
  const callers = [caller(), caller()];
  const sent = callers.map((one, at) =>
    traced([1, 1], one, { tracestate: 'a=b', 'X-Request-ID': `order-${at}` }),
  );
  await worker.predict(...sent);
  for (const [at, one] of callers.entries()) {
    const span = await collector.spanOf(one);
    expect(collector.outline(one)).toBe(
      'predict model(handle(preprocess() inference(run model.onnx()) postprocess()))',
    );
    expect(span).toMatchObject({
      kind: SERVER,
      traceState: 'a=b',
      resource: { 'service.name': 'shop', zone: 'b' },
      attributes: {
        'torchserve.request_id': sent[at].id,
        'torchserve.client_request_id': `order-${at}`,
        'torchserve.status': 200,
      },
    });
    expect(Math.abs(Number(span.start) / 1e6 - Date.now())).toBeLessThan(30_000);
    for (let parent = span, child; ([child] = collector.below(parent)), child; parent = child) {
      expect(child.attributes['torchserve.batch_size']).toBe(2);
      expect([child.start >= parent.start, child.end <= parent.end]).toEqual([true, true]);
    }
  }
});

describe('a request', () => {
  let worker;
  beforeAll(async () => void (worker = await scripted(collector.env)));
  const spansOf = ({ id }) =>
    collector.spans().filter(({ attributes }) => attributes['torchserve.request_id'] === id);

  test('that fails is an error only if the fault is not its own', async () => {
    const [bad, broken] = [caller(), caller()];
    await worker.predict(traced({ refuse: 422 }, bad), traced({ refuse: 502 }, broken));
    const outcomes = await Promise.all([bad, broken].map(collector.spanOf));
    expect(
      outcomes.map((span) => [span.attributes['torchserve.status'], span.status.code]),
    ).toEqual([
      [422, 0],
      [502, ERROR],
    ]);
  });

  test.each([{}, { traceparent: `00-${'0'.repeat(32)}-${'1'.repeat(16)}-01` }])(
    'with the headers %j begins a trace, which its log lines name',
    async (headers) => {
      const sent = rest({ log: 'hello' }, headers);
      await worker.predict(sent);
      await expect.poll(() => spansOf(sent)).toHaveLength(1);
      const [{ traceId, parentSpanId }] = spansOf(sent);
      expect(parentSpanId).toBeUndefined();
      await expect
        .poll(worker.records)
        .toContainEqual(expect.objectContaining({ requestIds: [sent.id], traceIds: [traceId] }));
    },
  );

  test('that throws has its trace in the line that tells of it', async () => {
    const from = caller();
    await worker.predict(traced({ throw: 'broken' }, from, { 'x-request-id': 'order-9' }));
    await expect.poll(worker.records).toContainEqual(
      expect.objectContaining({
        level: 'error',
        traceIds: [from.traceId],
        clientRequestIds: ['order-9'],
        msg: expect.stringContaining('broken'),
      }),
    );
  });

  test('for an explanation is named so', async () => {
    const from = caller();
    await worker.predict(traced({}, from, { explain: 'True' }));
    expect((await collector.spanOf(from)).name).toBe('explain model');
  });

  test('gets no span if its caller does not sample it, or if it asks for the description', async () => {
    const [skipped, last] = [[describeRequest(), traced({}, caller('00'))], caller()];
    for (const sent of [...skipped, traced({}, last)]) await worker.predict(sent);
    await collector.spanOf(last);
    expect(skipped.flatMap(spansOf)).toEqual([]);
  });
});

test('OTEL_TRACES_SAMPLER chooses the requests', async () => {
  const worker = await scripted({ ...collector.env, OTEL_TRACES_SAMPLER: 'always_on' });
  const from = caller('00');
  await worker.predict(traced({}, from));
  expect(collector.outline(await collector.spanOf(from))).toBe(STAGES);
});

test("a stream's span lasts until its last chunk, and shows a failure that came after the first", async () => {
  const [worker, from] = [await scripted(collector.env, 'stream'), caller()];
  await worker.frames(traced({ count: 3, wait: 50, fail: 'late' }, from));
  const { start, end, status } = await collector.spanOf(from);
  expect(Number(end - start) / 1e6).toBeGreaterThan(140);
  expect(status.code).toBe(ERROR);
});

test('requests that overlap in async mode keep their own stages', async () => {
  const worker = await scripted(collector.env, 'single', { flags: ['--async'] });
  const callers = [caller(), caller()];
  worker.send(traced({ wait: 200 }, callers[0]));
  worker.send(traced({}, callers[1]));
  const [slow, quick] = await Promise.all(callers.map(collector.spanOf));
  expect([slow, quick].map(collector.outline)).toEqual([STAGES, STAGES]);
  expect(quick.end).toBeLessThan(slow.end);
});

describe('a generator', () => {
  let worker;
  beforeAll(async () => {
    const dir = modelDir({
      from: '../packed/llama',
      handler: 'text_generation',
      config: { continuousBatching: true, node: { speculation: false } },
      files: { './': { copy: fixture('packed/tokenizer') } },
    });
    worker = await serve(dir, { env: collector.env });
  });
  const asking = (tokens, from) => {
    const parameters = { min_new_tokens: tokens, max_new_tokens: tokens };
    return traced({ inputs: 'a', parameters, stream: true }, from);
  };
  async function finish(...requests) {
    while (requests.length > 0) {
      const { responses } = await worker.predict(...requests);
      const over = responses.filter((one) => streamFlag(one) !== 'true').map(({ id }) => id);
      requests = requests.filter(({ id }) => !over.includes(id)).map(again);
    }
  }

  test('shows a shared run in every trace that it served, and no more than 64 steps in one', async () => {
    const [long, late] = [caller(), caller()];
    const first = asking(70, long);
    await worker.predict(first);
    await finish(again(first), asking(3, late));
    const runs = Array(3).fill('run model.onnx()').join(' ');
    expect(collector.outline(await collector.spanOf(late))).toBe(
      `handle(preprocess() inference(${runs}) postprocess())`,
    );
    const { attributes, traceId } = await collector.spanOf(long);
    expect(collector.spans().filter((span) => span.traceId === traceId)).toHaveLength(1 + 64);
    expect(attributes['torchserve.omitted_spans']).toBeGreaterThanOrEqual(4 + 70 - 64);
  });

  test('counts in a run only the requests that are still being generated for', async () => {
    const [short, long] = [caller(), caller()];
    await finish(asking(2, short), asking(4, long));
    const { traceId } = await collector.spanOf(long);
    const runs = collector
      .spans()
      .filter((span) => span.traceId === traceId && span.name.startsWith('run'));
    const sizes = runs.map(({ attributes }) => attributes['torchserve.batch_size']);
    expect([sizes[0], sizes.at(-1)]).toEqual([2, 1]);
  });

  test('ends the span of a client that has left', async () => {
    const gone = caller();
    await worker.predict(asking(50, gone));
    await finish(asking(1, caller()));
    const span = await collector.spanOf(gone);
    expect(span.attributes['torchserve.client_left']).toBe(true);
    expect(collector.outline(span)).toMatch(/^handle\(preprocess\(\) inference\(run/);
  });
});

test('by default spans are sent as protobuf, and those that wait are sent as the frontend leaves', async () => {
  const own = await startCollector();
  const worker = await scripted({
    OTEL_EXPORTER_OTLP_ENDPOINT: own.env.OTEL_EXPORTER_OTLP_ENDPOINT,
    OTEL_EXPORTER_OTLP_HEADERS: 'x-team=search',
  });
  const from = caller();
  await worker.predict(traced({}, from));
  worker.process.socket.close();
  expect(await worker.process.exited).toBe(0);
  expect(own.posts).toMatchObject([
    {
      url: '/v1/traces',
      headers: { 'content-type': 'application/x-protobuf', 'x-team': 'search' },
    },
  ]);
  // In opentelemetry-proto's Span, trace_id is field 1 and parent_span_id is field 4.
  for (const field of [`0a10${from.traceId}`, `2208${from.spanId}`])
    expect(own.posts[0].body.toString('hex')).toContain(field);
});

test('a collector that never answers holds up neither requests nor the exit', async () => {
  const stuck = await startCollector(() => undefined);
  const worker = await scripted({ ...stuck.env, OTEL_EXPORTER_OTLP_TIMEOUT: '600000' });
  await worker.predict(rest({}));
  await expect.poll(() => stuck.posts).toHaveLength(1);
  // More spans than the queue holds.
  for (let batch = 0; batch < 100; batch++)
    expect((await worker.predict(...Array.from({ length: 8 }, () => rest({})))).code).toBe(200);
  expect(stuck.posts).toHaveLength(1);
  worker.process.socket.close();
  expect(await worker.process.exited).toBe(0);
});

test.each([
  ['refuses the spans', (response) => response.writeHead(400).end()],
  ['answers with junk', (response) => response.end('{junk')],
  ['hangs up', (response) => response.destroy()],
  ['hangs up in its answer', (response) => response.write('{', () => response.destroy())],
])('a collector that %s fails no request', async (_, answer) => {
  const faulty = await startCollector(answer);
  const worker = await scripted({ ...faulty.env, OTEL_EXPORTER_OTLP_TIMEOUT: '200' });
  await worker.predict(rest({}));
  // The export fails while this one waits.
  expect((await worker.one(rest({ wait: 400 }))).status).toBe(200);
  await expect.poll(() => faulty.posts.length).toBeGreaterThan(1);
  expect(worker.log()).not.toMatch(/exception was thrown|promise was rejected/);
});

test('a collector that is gone costs one warning', async () => {
  const gone = await startCollector();
  const worker = await scripted({ ...gone.env, OTEL_EXPORTER_OTLP_TIMEOUT: '50' });
  gone.stop();
  const answered = async () => expect((await worker.predict(rest({}))).code).toBe(200);
  await expect.poll(() => answered().then(() => worker.log())).toContain('ECONNREFUSED');
  await answered();
  worker.process.socket.close();
  await worker.process.exited;
  expect(worker.log().match(/did not reach the collector/g)).toHaveLength(1);
});

test.each([
  [{ OTEL_EXPORTER_OTLP_PROTOCOL: 'grpc' }, /Tracing is off: .*not grpc/],
  [{ OTEL_TRACES_EXPORTER: 'zipkin' }, /Tracing is off: .*not zipkin/],
])('%j is named in the log, and the model is served', async (env, warning) => {
  const worker = await scripted({ ...collector.env, ...env });
  expect((await worker.predict(rest({}))).code).toBe(200);
  await expect.poll(() => worker.log()).toMatch(warning);
});

describe('a standalone archive', () => {
  let dir, runtime;
  beforeAll(async () => {
    // The tests run its worker on their own Node, so it need not hold a real one.
    const store = folderWith({ node: '' });
    const flags = ['--standalone', '--node-binary', join(store, 'node'), '--export-path', store];
    dir = await pack([join(ROOT, 'examples/function'), ...flags, '--archive-format', 'no-archive']);
    runtime = join(dir, 'torchserve-node-runtime/dist');
  });
  const start = (env, flags = []) =>
    serve(dir, {
      env,
      flags,
      command: [process.execPath, join(runtime, 'torchserve-node.js'), 'worker'],
    });

  test("traces, and carries OpenTelemetry's licence", async () => {
    const from = caller();
    await (await start(collector.env)).predict(traced('hi', from));
    expect((await collector.spanOf(from)).name).toBe('predict model');
    const licences = readFileSync(join(runtime, 'LICENSES.txt'), 'utf8');
    const own = readFileSync(join(ROOT, 'node_modules/@opentelemetry/core/LICENSE'), 'utf8');
    expect(licences).toContain(own.trimEnd());
    expect(licences).toMatch(/^@opentelemetry\/core \d/m);
  });

  test('reads the code for traces, and that for metrics, only when it is asked for them', async () => {
    for (const part of ['tracing', 'monitoring']) rmSync(join(runtime, `worker-${part}.js`));
    const stock = join(folderWith({ 'metrics.yaml': STOCK_METRICS }), 'metrics.yaml');
    await start({ OTEL_SERVICE_NAME: 'shop' }, ['--metrics-config', stock]);
    await start({ ...collector.env, OTEL_SDK_DISABLED: 'TRUE' });
    await start({ ...collector.env, OTEL_TRACES_EXPORTER: 'none' });
    await expect(start(collector.env)).rejects.toThrow(/exited with code 1/);
    const ours = ['--metrics-config', join(ROOT, 'deploy/metrics.yaml')];
    await expect(start({}, ours)).rejects.toThrow(/worker-monitoring/);
  });
});
