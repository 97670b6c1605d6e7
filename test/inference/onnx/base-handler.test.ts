import { expect, test } from 'vitest';
import { fixtureModel, modelDir } from '../../support/files.js';
import { describeRequest, json, rest, serve, startWorker } from '../../support/worker.js';

const subclass = (body = '') => ({
  'handler.ts': `import { BaseHandler } from 'torchserve-node'; export class Mine extends BaseHandler { ${body} }`,
});
const explaining = (body) => rest(body, { explain: 'True' });

test.each(['affine', 'affine-fixed', 'affine-external'])(
  'the defaults run %s on nested lists, and record HandlerTime',
  async (from) => {
    const worker = await serve(modelDir({ from, files: subclass() }));
    const { responses } = await worker.predict(
      rest([1, 0]),
      rest(Buffer.from('[0, 1]')),
      rest([1, 1]),
    );
    expect(responses.map(json)).toEqual([
      [1, 2],
      [3, 4],
      [4, 6],
    ]);
    await expect.poll(() => worker.metrics().join()).toMatch(/HandlerTime\.Milliseconds/);
  },
);

test('with the default preprocess, a request that does not fit fails alone, and the others keep their own headers', async () => {
  const files = subclass(
    `postprocess(output) { this.context.setResponseHeader(0, 'x-first', 'yes'); return super.postprocess(output); }`,
  );
  const { responses } = await (
    await serve(modelDir({ from: 'affine', files }))
  ).predict(rest(['secret', 1]), rest([1, 1]), rest([1]));
  expect(responses.map(({ status, headers }) => [status, headers.length])).toEqual([
    [400, 0],
    [200, 1],
    [400, 0],
  ]);
  expect(json(responses[1])).toEqual([4, 6]);
});

test('what a streaming inference returns is its last chunk', async () => {
  const files = subclass(`*inference() { yield ['a']; return ['b']; }`);
  const frames = await (await serve(modelDir({ from: 'affine', files }))).frames(rest([1, 1]));
  expect(frames.map(({ responses }) => responses[0].body).join('')).toBe('ab');
});

test('float16 goes in and out', async () => {
  const worker = await serve(modelDir({ from: 'half', files: subclass() }));
  expect(json(await worker.one(rest([0.5, -3])))).toEqual([-0.5, 3]);
});

test('an allocation that ONNX Runtime cannot make is a 507, and the worker goes on', async () => {
  const files = subclass(
    `preprocess([{ body }]) { return { type: 'int64', dims: [1], data: BigInt64Array.of(BigInt(body)) }; }`,
  );
  const worker = await serve(modelDir({ from: 'greedy', files }));
  expect(await worker.predict(rest(2 ** 46))).toMatchObject({
    code: 507,
    message: 'Out of resources',
  });
  expect((await worker.predict(rest(1))).code).toBe(200);
});

const withLabels = (labels) =>
  modelDir({
    from: 'affine',
    files: { ...subclass('handle() { return [this.mapping]; }'), 'index_to_name.json': labels },
  });

test.each([
  '{"0": "cat", "1": "dog"}',
  '\ufeff{"0": ["n1", "cat"], "1": ["n2", "dog"]}',
  '{"object_type_names": ["cat", "dog"]}',
])('labels are read from %s', async (labels) => {
  expect(json(await (await serve(withLabels(labels))).one(rest('')))).toEqual({
    0: 'cat',
    1: 'dog',
  });
});

test.each([
  ['labels that are a list', withLabels('["cat"]'), /index_to_name.json must be a JSON object/],
  ['a label that is a number', withLabels('{"0": 1}'), /label of "0"/],
  ['no model', modelDir({ files: subclass() }), /names no serializedFile/],
  [
    'a truncated model',
    modelDir({ from: 'affine', files: { ...subclass(), 'model.onnx': Buffer.of(8, 8, 58, 99) } }),
    /Cannot open .*model.onnx/,
  ],
  [
    'a provider that is demanded and missing',
    modelDir({ from: 'affine', files: subclass(), config: { node: { providers: ['cuda'] } } }),
    /on cuda, which node.providers demands/,
  ],
])('%s fails the load', async (_, dir, message) => {
  expect((await startWorker(dir)).loaded).toMatchObject({
    code: 500,
    message: expect.stringMatching(message),
  });
});

test('given a GPU that cannot be used, it says so and the CPU serves', async () => {
  const worker = await serve(
    modelDir({ from: 'affine', files: subclass('handle() { return [this.getDevice()]; }') }),
    { gpuId: 99 },
  );
  expect(String((await worker.one(rest(''))).body)).toBe('cpu');
  await expect
    .poll(() => worker.log())
    .toContain('cuda is not available, so cpu serves this model instead');
});

test.each([
  [{ node: { threads: 3 } }, 3],
  [{ minWorkers: 512 }, 1],
])('with %j it uses %i thread(s)', async (config, threads) => {
  const worker = await serve(
    modelDir({
      from: 'affine',
      config,
      files: subclass('handle() { return [this.model.threads]; }'),
    }),
  );
  expect(json(await worker.one(rest('')))).toBe(threads);
});

test.each([
  [true, 1],
  [false, 0],
])('with warmup: %s the model runs %i time(s) before the load reply', async (warmup, runs) => {
  const source = `import { InferenceSession } from 'onnxruntime-node';
    let runs = 0; const { run } = InferenceSession.prototype;
    InferenceSession.prototype.run = function (...args) { runs++; return run.apply(this, args); };
    ${subclass('handle() { return [runs]; }')['handler.ts']}`;
  const worker = await serve(
    modelDir({ from: 'encoder', config: { node: { warmup } }, files: { 'handler.ts': source } }),
  );
  expect(json(await worker.one(rest('')))).toBe(runs);
  expect(worker.log()).not.toContain('not warmed up');
});

test('handler.profile times each stage', async () => {
  const worker = await serve(
    modelDir({ from: 'affine', config: { handler: { profile: true } }, files: subclass() }),
  );
  await worker.one(rest([1, 1]));
  await expect
    .poll(() => worker.metrics().map((line) => /\w+(?=\.)/.exec(line)[0]))
    .toEqual([
      'ts_handler_preprocess',
      'ts_handler_inference',
      'ts_handler_postprocess',
      'HandlerTime',
      'PredictionTime',
    ]);
});

test('it describes itself by the ONNX signature', async () => {
  const worker = await serve(modelDir({ from: 'affine', files: subclass() }));
  expect(json(await worker.one(describeRequest()))).toEqual({
    file: 'model.onnx',
    provider: 'cpu',
    inputs: [{ name: 'x', type: 'float32', dims: ['batch', 2] }],
    outputs: [{ name: 'y', type: 'float32', dims: ['batch', 2] }],
  });
});

test('explanations and predictions in one batch each get their own kind of answer', async () => {
  const worker = await serve(
    modelDir({
      from: 'affine',
      files: subclass(`explainHandle(input, rows) { return rows.map(() => input.dims); }`),
    }),
  );
  const { responses } = await worker.predict(rest([1, 0]), explaining([1, 0]), explaining([1, 0]));
  expect(responses.map(json)).toEqual([
    [1, 2],
    [2, 2],
    [2, 2],
  ]);
});

test.each([
  ['BaseHandler', modelDir({ from: 'affine', files: subclass() })],
  ['defineHandler', fixtureModel('scripted.ts:single')],
  [
    'a function that never reads the header',
    modelDir({ files: { 'handler.ts': 'export const handle = (data) => data' } }),
  ],
])('%s answers 501 when asked to explain', async (_, dir) => {
  expect(await (await serve(dir)).predict(explaining({}))).toMatchObject({
    code: 501,
    message: expect.stringContaining('explanations'),
  });
});
