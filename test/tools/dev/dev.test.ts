import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import {
  cli,
  hasCurl,
  isRunning,
  outputOf,
  pack,
  postJson,
  startDev,
} from '../../support/command.js';
import { fixture, fixtureModel, folderWith, modelDir, ROOT } from '../../support/files.js';

let server;
const call = (model, body, init = {}) => postJson(`${server.url}/predictions/${model}`, body, init);
const get = async (path) => (await fetch(server.url + path)).json();
const pidOf = async (model) => (await get(`/models/${model}`))[0].workers[0].pid;

beforeAll(async () => {
  server = await startDev([
    `single=${fixtureModel('scripted.ts:single', { batchSize: 3, maxBatchDelay: 400 })}`,
    `quick=${fixtureModel('scripted.ts:single', { jobQueueSize: 1, responseTimeout: 2 })}`,
    `overlapping=${fixtureModel('scripted.ts:single', { asyncCommunication: true })}`,
    `stream=${fixtureModel('scripted.ts:stream')}`,
    `continuous=${fixtureModel('scripted.ts:stream', { continuousBatching: true, batchSize: 2, maxBatchDelay: 1 })}`,
  ]);
});

test.runIf(hasCurl).each([
  ['the example', () => join(ROOT, 'examples/digits'), /"digit": 7/],
  ['its archive', () => pack([join(ROOT, 'examples/digits')], { cwd: folderWith() }), /"digit": 7/],
  ['a bare encoder', () => fixture('models/encoder/model.onnx'), /^\[-?0\./],
  ['a bare classifier', () => fixture('models/classifier'), /"\d": 0\./],
])('the curl line that it prints for %s works', async (_, model, answer) => {
  const { curlLines } = await startDev([await model()]);
  expect(await outputOf('sh', ['-c', curlLines[0]])).toMatch(answer);
});

test('a folder without a manifest is served with its external data, and left untouched', async () => {
  const dir = folderWith({
    '.': { copy: fixture('models/affine-external') },
    'handler.ts': `import { BaseHandler } from 'torchserve-node'; export default class extends BaseHandler {}`,
  });
  const { url } = await startDev([`m=${dir}`]);
  expect(await (await postJson(`${url}/predictions/m`, [1, 1])).json()).toEqual([4, 6]);
  expect(readdirSync(dir)).toEqual(['handler.ts', 'model.onnx', 'weights.dat']);
});

test('it batches by batchSize, and sends the rest after maxBatchDelay', async () => {
  const sizes = await Promise.all(
    [1, 2, 3, 4].map(async () => (await call('single', { batchSize: true })).json()),
  );
  expect(sizes.sort()).toEqual([1, 3, 3, 3]);
});

test('it lists and describes its models, and shows their metrics', async () => {
  expect(await get('/ping')).toEqual({ status: 'Healthy' });
  expect((await get('/models')).models.map(({ modelName }) => modelName)).toEqual([
    'continuous',
    'overlapping',
    'quick',
    'single',
    'stream',
  ]);
  expect(await get('/models/single')).toMatchObject([
    { batchSize: 3, maxBatchDelay: 400, workers: [{ status: 'READY' }] },
  ]);
  for (let count = 0; count < 2; count++) await call('quick', { dimension: 'counted' });
  const page = async () => (await fetch(`${server.url}/metrics`)).text();
  await expect
    .poll(page)
    .toMatch(/^Seen\{Text="counted",ModelName="quick",Level="Model",Hostname=".+"} 2$/m);
  expect(await page()).toMatch(/^PredictionTime\{ModelName="quick"/m);
});

test('a failure shows its stack', async () => {
  const { url } = await startDev([fixtureModel('probe.ts')]);
  const response = await postJson(
    `${url}/predictions/model`,
    {},
    { headers: { 'x-case': 'raise' } },
  );
  expect(await response.json()).toMatchObject({
    code: 503,
    message: expect.stringMatching(/no good\n +at .*probe\.ts:\d+/),
  });
});

test.each([
  ['exits', { exit: 3 }],
  ['is stuck beyond its responseTimeout', { block: 60_000 }],
])('a worker that %s fails its request and is replaced', async (_, script) => {
  expect(await (await call('quick', script)).json()).toEqual({
    code: 500,
    type: 'InternalServerException',
    message: 'Worker died.',
  });
  expect(await (await call('quick', {})).text()).toBe('ok');
});

test('a worker that is killed while idle is replaced before it is needed', async () => {
  const pid = await pidOf('single');
  process.kill(pid, 'SIGKILL');
  await expect
    .poll(async () => [pid, -1].includes(await pidOf('single')), { timeout: 10_000 })
    .toBe(false);
  expect(await (await call('single', {})).text()).toBe('ok');
});

test('a dead worker whose child holds its output is replaced, and fails no later request', async () => {
  const handler = `import { spawn } from 'node:child_process';
    const start = () => spawn(process.execPath, ['-e', 'setTimeout(() => {}, 60_000)'], { stdio: 'inherit' });
    export const handle = (data) => data && [data[0].body.spawn ? [process.pid, start().pid] : 'ok'];`;
  const { url } = await startDev([modelDir({ files: { 'handler.ts': handler } })]);
  const [worker, child] = await (
    await postJson(`${url}/predictions/model`, { spawn: true })
  ).json();
  onTestFinished(() => void process.kill(child));
  process.kill(worker, 'SIGKILL');
  // Once dev has reaped the worker, it knows of its death.
  await vi.waitFor(() => expect(() => process.kill(worker, 0)).toThrow('ESRCH'), 10_000);
  expect(await (await postJson(`${url}/predictions/model`, {})).text()).toBe('ok');
  expect(isRunning(child)).toBe(true);
});

test('it serves on when its stdout and stderr are closed', async () => {
  const { url, child } = await startDev([fixtureModel('scripted.ts:single')]);
  child.stdout.destroy();
  child.stderr.destroy();
  for (const script of [{ log: 'one' }, { log: 'two' }, { exit: 1 }, { log: 'three' }]) {
    const { status } = await postJson(`${url}/predictions/model`, script);
    expect(status).toBe(script.exit ? 500 : 200);
  }
});

test('a full queue gets a 503, and an oversized body a 413', async () => {
  const responses = await Promise.all([1, 2, 3].map(() => call('quick', { wait: 500 })));
  expect(responses.map(({ status }) => status)).toContain(503);
  expect((await call('quick', 'x'.repeat(6_553_500))).status).toBe(413);
});

test('async requests overlap', async () => {
  const slow = call('overlapping', { wait: 1500, echo: 'slow' });
  expect(
    await (await Promise.race([slow, call('overlapping', { wait: 100, echo: 'fast' })])).text(),
  ).toBe('fast');
  expect(await (await slow).text()).toBe('slow');
});

test.each(['stream', 'continuous'])('the model %s sends each chunk as it comes', async (model) => {
  const chunks = [];
  for await (const chunk of (await call(model, { count: 3, wait: 150 })).body)
    chunks.push(Buffer.from(chunk).toString());
  expect(chunks).toEqual(['0 ', '1 ', '2 ']);
});

test('under continuous batching, a client that leaves has its generator closed', async () => {
  const response = await call('continuous', { count: 1e9, wait: 5 });
  const running = async () => (await call('continuous', { running: true })).text();
  expect(await running()).toBe('1');
  await response.body.cancel();
  await expect.poll(running).toBe('0');
});

test('it serves envelopes on their own routes', async () => {
  const { url } = await startDev(['--envelope', 'kserve', fixtureModel('instances.ts')]);
  expect(
    await (await postJson(`${url}/v1/models/model:predict`, { instances: [1, 2] })).json(),
  ).toEqual({ predictions: [2, 4] });
});

test('stopping it stops its workers', async () => {
  const own = await startDev([fixtureModel('probe.ts')]);
  const [{ workers }] = await (await fetch(`${own.url}/models/model`)).json();
  expect(await own.stop()).toBe(0);
  await expect.poll(() => isRunning(workers[0].pid)).toBe(false);
});

test.each([
  [
    () => [modelDir({ files: { 'handler.ts': 'export const = 1' } })],
    /^error: Cannot load model: Syntax error in handler.ts:1/m,
  ],
  [() => ['absent'], /There is no file or folder absent/],
  [() => [fixtureModel('probe.ts'), fixtureModel('probe.ts')], /Two models are named model/],
  [() => [fixtureModel('probe.ts'), '--port', new URL(server.url).port], /Port \d+ is in use/],
])('it fails with the cause: %#', async (args, message) => {
  expect(await cli(['dev', '--port', '0', ...args()])).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(message),
  });
});
