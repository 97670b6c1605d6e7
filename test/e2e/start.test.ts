// `start` on a machine that has Java and Node, and no Python.

import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { cli, isRunning, outputOf, pack, postJson, startServer } from '../support/command.js';
import { fixture, fixtureModel, folderWith, ROOT } from '../support/files.js';
import { eventually, launch } from '../support/stand-ins.js';
import { archiver, frontendFolder } from '../support/torchserve.js';

const store = folderWith();
const cache = { TORCHSERVE_NODE_CACHE: folderWith() };
let frontend, server, keys, withoutPython;
const withToken = (api) => ({ headers: { authorization: `Bearer ${keys[api].key}` } });

beforeAll(async () => {
  await pack([join(ROOT, 'examples/digits'), '--export-path', store]);
  await pack([fixtureModel('scripted.ts:single', undefined, 'scripted'), '--export-path', store]);
  await archiver(store, 'python', ['--handler', fixture('handlers/probe.py')]);

  // A first run, with pip on PATH, fetches the frontend.
  const first = await frontendFolder();
  const fetching = await startServer(['start', '--ncs', '--model-store', store], {
    cwd: first.dir,
    env: { ...first.env, ...cache },
  });
  expect(await outputOf('sh', ['-c', fetching.curlLines[0]])).toContain('Healthy');
  await fetching.stop();

  const bin = folderWith();
  symlinkSync((await outputOf('sh', ['-c', 'command -v java'])).trim(), join(bin, 'java'));
  frontend = await frontendFolder({ max_response_size: 5000, metric_time_interval: 2 });
  withoutPython = { cwd: frontend.dir, env: { ...frontend.env, ...cache, PATH: bin } };
  server = await startServer(
    [
      'start',
      '--start',
      '--ncs',
      '--model-store',
      store,
      '--models',
      'seven=digits.mar',
      'scripted.mar',
      'python.mar',
    ],
    withoutPython,
  );
  keys = JSON.parse(readFileSync(join(frontend.dir, 'key_file.json'), 'utf8'));
});

test('the frontend was fetched once, into the cache', () => {
  expect(readdirSync(cache.TORCHSERVE_NODE_CACHE)).toEqual(['torchserve-0.12.0']);
  expect(server.log()).not.toContain('Fetching');
});

test('the curl line that it prints works, token included', async () => {
  expect(await outputOf('sh', ['-c', server.curlLines.join('\n')])).toContain('"digit": 7');
});

test("TorchServe's secure defaults stay on", async () => {
  expect(await (await postJson(`${server.url}/predictions/scripted`, {})).text()).toMatch(
    /Token Authorization failed/,
  );
  expect(
    (await postJson(`${frontend.management}/models?url=digits.mar`, {}, withToken('management')))
      .status,
  ).toBe(405);
});

test("the workers are told the frontend's max_response_size", async () => {
  const call = (size) =>
    postJson(`${server.url}/predictions/scripted`, { size }, withToken('inference'));
  expect((await (await call(5001)).json()).message).toMatch(/larger than 5000 bytes/);
  expect(await (await call(5000)).text()).toHaveLength(5000);
});

test('host metrics and worker memory are collected', async () => {
  const names = [
    'CPUUtilization',
    'MemoryUsed',
    'MemoryAvailable',
    'MemoryUtilization',
    'DiskUsage',
    'DiskAvailable',
    'DiskUtilization',
  ];
  const missing = async () => {
    const page = await frontend.page();
    return names.filter((name) => !page.includes(`\n${name}{Level="Host"`));
  };
  await expect.poll(missing, { timeout: 20_000 }).toEqual([]);
  const memory = async () =>
    (await frontend.workersOf('seven', withToken('management')))[0].memoryUsage;
  await expect.poll(memory, { timeout: 20_000 }).toBeGreaterThan(20e6);
});

test('its logs keep each request, the metrics and the life of a worker, without the chatter', async () => {
  const logsOf = async (flags, files = {}) => {
    const own = await frontendFolder({ metrics_mode: 'log' }, files);
    const running = await startServer(
      ['start', '--ncs', '--dt', '--model-store', store, '--models', 'scripted.mar', ...flags],
      { cwd: own.dir, env: { ...own.env, ...cache } },
    );
    await postJson(`${running.url}/predictions/scripted`, { log: 'from the handler' });
    const read = (name) => readFileSync(join(own.dir, 'logs', `${name}.log`), 'utf8');
    return { read, running };
  };
  const KEPT = {
    access_log: /^[\dT:,-]+ - .*"POST \/predictions\/scripted HTTP\/1.1" 200/m,
    ts_metrics: /^[\dT:,-]+ - Requests2XX.Count:1/m,
    model_metrics: /^[\dT:,-]+ - PredictionTime.ms:/m,
    model_log: /\[INFO \] W-.* MODEL_LOG - .*from the handler/,
    ts_log: /State change WORKER_STARTED -> WORKER_MODEL_LOADED/,
  };
  const CHATTER = /Sending response for jobId|Waiting time ns|Backend response time|result=/;
  for (const flags of [[], ['--no-tuning']]) {
    const { read, running } = await logsOf(flags);
    for (const [name, line] of Object.entries(KEPT))
      await expect.poll(() => read(name), { timeout: 5000 }).toMatch(line);
    await expect.poll(running.log, { timeout: 5000 }).toContain('POST /predictions/scripted');
    await expect.poll(() => CHATTER.test(read('ts_log')), { timeout: 5000 }).toBe(flags.length > 0);
    await running.stop();
  }

  const { read, running } = await logsOf([], {
    'log4j2.xml': `<Configuration><Appenders><File name="f" fileName="logs/mine.log"/></Appenders>
      <Loggers><Root level="info"><AppenderRef ref="f"/></Root></Loggers></Configuration>`,
  });
  await expect.poll(() => read('mine'), { timeout: 5000 }).toContain('POST /predictions/scripted');
  await running.stop();
});

test.each(['TS_CONFIG_FILE', 'the working directory'])(
  'the frontend obeys the first key after a byte-order mark, in a file from %s',
  async (where) => {
    const { dir, env } = await frontendFolder();
    const path = join(dir, 'config.properties');
    writeFileSync(path, `\ufeffmax_request_size=50\n${readFileSync(path, 'utf8')}`);
    const running = await startServer(
      ['start', '--ncs', '--dt', '--model-store', store, '--models', 'scripted.mar'],
      {
        cwd: dir,
        env: { ...env, ...cache, ...(where === 'TS_CONFIG_FILE' && { [where]: path }) },
      },
    );
    const response = await postJson(`${running.url}/predictions/scripted`, 'a'.repeat(100));
    expect(response.status).toBe(413);
    await running.stop();
  },
);

test('a Python model is told what it lacks', () => {
  expect(frontend.modelLog()).toMatch(/is written in Python.*pip install torchserve==0.12.0/);
  expect(server.log()).toContain('warning: python has no worker that is ready');
});

test('a second server on the same port is refused before it can replace the keys', async () => {
  const result = await cli(['start', '--ncs', '--model-store', store], withoutPython);
  expect(result).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/Cannot use the inference address/),
  });
  expect(JSON.parse(readFileSync(join(frontend.dir, 'key_file.json'), 'utf8'))).toEqual(keys);
});

test('it warns when a snapshot turns tokens off, and when a model that was named is not there', async () => {
  const { dir, env } = await frontendFolder();
  const options = { cwd: dir, env: { ...env, ...cache } };
  const first = await startServer(
    ['start', '--dt', '--model-store', store, '--models', 'digits.mar', 'absent.mar'],
    options,
  );
  expect(first.log()).toContain('warning: --models named 2, and 1 registered');
  await first.stop();
  const second = await startServer(['start', '--model-store', store], options);
  expect(second.log()).toMatch(
    /warning: The frontend restores the snapshot .*turns token authorization off/,
  );
  expect(await outputOf('sh', ['-c', second.curlLines[0]])).toContain('"digit": 7');
  await second.stop();
});

test('SIGKILL to it leaves neither Java nor a worker, and the next one clears its folders', async () => {
  const { dir, env, workersOf } = await frontendFolder();
  const options = { cwd: dir, env: { ...env, ...cache } };
  const args = ['start', '--ncs', '--dt', '--model-store', store, '--models', 'digits.mar'];
  const ownFolders = () => readdirSync(dir).filter((name) => name.startsWith('tsn-'));
  const killed = launch(args, options);
  await once(killed.child.stdout, 'data');
  const [{ pid }] = await workersOf('digits');
  const java = Number(await outputOf('ps', ['-o', 'ppid=', '-p', String(pid)]));
  await killed.kill('SIGKILL');
  await eventually(() => [java, pid].filter(isRunning)).toEqual([]);
  expect(ownFolders()).not.toEqual([]);
  await (await startServer(args, options)).stop();
  expect(ownFolders()).toEqual([]);
});

test('stopping it stops the workers and removes the keys', async () => {
  const [{ pid }] = await frontend.workersOf('seven', withToken('management'));
  expect(await server.stop()).toBe(0);
  expect([isRunning(pid), existsSync(join(frontend.dir, 'key_file.json'))]).toEqual([false, false]);
});
