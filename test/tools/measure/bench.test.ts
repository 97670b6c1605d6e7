import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { cli, outputOf, startDev } from '../../support/command.js';
import { CLI, fixtureModel, folderWith } from '../../support/files.js';
import { gateFor, mockServer } from './mock-server.js';

const cwd = folderWith({
  'a.json': '{"a":1}',
  'b.txt': 'b',
  'stream.json': '{"count":3,"wait":40}',
  'broken.json': '{"count":2,"fail":"out of words"}',
  'key_file.json': '{"management":{"key":"m"},"inference":{"key":"from-file"}}',
});
const bench = (url, flags, env = {}) => cli(['bench', url, ...flags.split(' ')], { cwd, env });
const reportOf = async (url, flags) => JSON.parse((await bench(url, `${flags} --json`)).stdout);
const ok = (_, response) => response.end('ok');

test('reports the percentiles of known delays, and leaves the warm-up out', async () => {
  // Ranks 50, 95, 99 and 100 each have a delay of their own, and the order is mixed.
  const ranked = [...Array(49).fill(1), 12, ...Array(44).fill(24), 50, 75, 75, 75, 110, 160];
  const delays = [400, 400, ...ranked.map((_, index) => ranked[(index * 37) % 100])];
  const [arrived, answered] = [[], []];
  const { url } = await mockServer(async (_, response, index) => {
    arrived[index] = performance.now();
    while (performance.now() - arrived[index] < delays[index]) await sleep(1);
    answered[index] = performance.now();
    response.end('ok');
  });
  const report = await reportOf(url, 'b.txt --requests 100 --warmup 2');
  arrived.push(performance.now());

  // However busy the machine, a request starts after the reply before it, and ends before the next arrives.
  const longest = ranked.map((_, at) => arrived[at + 3] - answered[at + 1]).sort((a, b) => a - b);
  const bounds = {
    min: [1, longest[0]],
    p50: [12, longest[49]],
    p95: [50, longest[94]],
    p99: [110, longest[98]],
    max: [160, longest[99]],
    mean: [16.62, longest.reduce((sum, ms) => sum + ms) / 100],
  };
  for (const [name, [least, most]] of Object.entries(bounds)) {
    expect(report.latencyMs[name], name).toBeGreaterThanOrEqual(least);
    expect(report.latencyMs[name], name).toBeLessThanOrEqual(most);
  }
  expect(report.seconds * 1000).toBeGreaterThan(answered[101] - arrived[2]);
  expect(report.seconds * 1000).toBeLessThan(arrived[102] - answered[1]);
  expect(report.requestsPerSecond).toBeCloseTo(100 / report.seconds, 2);
  expect(report).toMatchObject({ requests: 100, succeeded: 100, errors: [], firstChunkMs: null });
});

test('keeps as many requests in flight as asked, on as many connections, with the files in turn', async () => {
  const gate = gateFor(12);
  const { url, seen, load } = await mockServer((_, response) => gate().then(() => response.end()));
  const { code, stdout, stderr } = await bench(url, 'a.json b.txt -c 12 -n 40');
  expect([code, load.most, load.connections]).toEqual([0, 12, 12]);
  const sent = seen.map(({ body, headers }) => `${headers['content-type']} ${body}`).sort();
  expect(sent).toEqual([
    ...Array(26).fill('application/json {"a":1}'),
    ...Array(26).fill('undefined b'),
  ]);
  expect(stdout).toMatch(/^Requests +40 in .* after 12 to warm up\nThroughput .*\nErrors +0\n/);
  expect(stdout).toMatch(/mean [\d.]+ +p50 [\d.]+ +p95 [\d.]+ +p99 [\d.]+ +max [\d.]+\n$/);
  expect(stderr).toMatch(/Warm-up: 12 of 12 .*Requests: 40 of 40/s);
});

test('counts errors by kind, and takes speeds from the successes alone', async () => {
  const busy = (response) =>
    response.writeHead(503).end('{"code":503,"message":"Busy\\u001b\\nnow"}');
  const replies = [
    busy,
    (response) => sleep(30).then(() => response.end('ok')),
    busy,
    (response) => response.writeHead(302, { location: '/' }).end(),
    (response) => response.destroy(),
    (response) => response.write('half', () => response.destroy()),
    busy,
  ];
  const { url, seen } = await mockServer((_, response, index) => replies[index](response));
  const { code, stdout } = await bench(url, 'b.txt -n 7 --warmup 0 --json');
  const report = JSON.parse(stdout);
  expect([code, seen.length, report.succeeded, report.failed]).toEqual([1, 7, 1, 6]);
  expect(report.errors).toMatchObject([
    { kind: 'HTTP 503', count: 3, message: 'Busy now' },
    { kind: 'ECONNRESET', count: 2 },
    { kind: 'HTTP 302', count: 1 },
  ]);
  expect(report.latencyMs.min).toBeGreaterThan(28);
  expect(report.requestsPerSecond).toBeCloseTo(1 / report.seconds, 2);
});

test('a reply that never starts, or never ends, times out', async () => {
  const { url } = await mockServer((_, response, index) => index && response.write('half'));
  expect(await reportOf(url, 'b.txt -n 2 --warmup 0 --timeout 0.2')).toMatchObject({
    errors: [{ kind: 'timeout', count: 2 }],
    requestsPerSecond: 0,
    latencyMs: null,
  });
});

test('times a stream to its first chunk and to its end, and sees an error in its last chunk', async () => {
  const { url } = await startDev([`model=${fixtureModel('scripted.ts:stream')}`]);
  const report = await reportOf(
    `${url}/predictions/model`,
    'stream.json broken.json -n 6 --warmup 1',
  );
  expect(report.errors).toEqual([
    { kind: 'stream error', count: 3, message: expect.stringContaining('out of words') },
  ]);
  expect(report.latencyMs.min).toBeGreaterThan(115);
  expect(report.firstChunkMs.min).toBeGreaterThan(38);
  expect(report.firstChunkMs.mean).toBeLessThan(report.latencyMs.mean);
});

test('stops after the warm-up when the server is down', async () => {
  const { url, close } = await mockServer(ok);
  close();
  expect(await bench(url, 'b.txt')).toEqual({
    code: 1,
    stdout: '',
    stderr: expect.stringMatching(
      /nothing listens at 127.0.0.1:\d+.*Every warm-up request failed/s,
    ),
  });
});

test('Ctrl-C prints what was measured so far', async () => {
  const { url } = await mockServer((_, response, index) =>
    index < 5 ? response.end('ok') : child.kill('SIGINT'),
  );
  const child = spawn(process.execPath, [CLI, 'bench', url, 'b.txt', '--warmup=0', '--json'], {
    cwd,
  });
  const [stdout, [code]] = await Promise.all([text(child.stdout), once(child, 'exit')]);
  expect([code, JSON.parse(stdout).succeeded]).toEqual([130, 5]);
});

test.each([
  ['--token given', {}, { authorization: 'Bearer given' }],
  ['-c 1', { TORCHSERVE_TOKEN: 'exported' }, { authorization: 'Bearer exported' }],
  ['--key-file key_file.json', { TORCHSERVE_TOKEN: 'old' }, { authorization: 'Bearer from-file' }],
  [
    '--content-type text/csv -H X-A:1 -H X-B:2:3',
    {},
    { 'content-type': 'text/csv', 'x-a': '1', 'x-b': '2:3' },
  ],
])('%s with %j sets its headers', async (flags, env, headers) => {
  const { url, seen } = await mockServer(ok);
  await bench(url, `a.json -n 1 --warmup 0 ${flags}`, env);
  expect(seen).toMatchObject([{ headers }]);
});

test.runIf(spawnSync('openssl', ['version']).status === 0)(
  'a self-signed certificate needs --insecure',
  async () => {
    const flags = 'req -x509 -newkey rsa:2048 -nodes -subj /CN=test -keyout key -out cert';
    await outputOf('openssl', flags.split(' '), { cwd });
    const [key, cert] = ['key', 'cert'].map((name) => readFileSync(join(cwd, name)));
    const { url } = await mockServer(ok, createServer({ key, cert }), 'https');
    expect((await bench(url, 'b.txt')).stderr).toMatch(/self-signed certificate.*--insecure/);
    expect(await reportOf(url, 'b.txt -n 3 --insecure')).toMatchObject({ succeeded: 3 });
  },
);

test.each([
  ['b.txt -c 0', 2, /whole number from 1/],
  ['b.txt -n 1.5', 2, /whole number from 1/],
  ['b.txt --timeout soon', 2, /Expected seconds/],
  ['b.txt -H nameless', 2, /"Name: value"/],
  ['b.txt --token a\nb', 2, /one line/],
  ['b.txt absent.txt', 1, /Cannot read the request body absent.txt/],
  ['b.txt --key-file a.json', 1, /a.json has no inference key/],
])('%j is refused before anything is sent', async (flags, code, message) => {
  const { url, seen } = await mockServer(ok);
  expect(await bench(url, flags)).toEqual({
    code,
    stdout: '',
    stderr: expect.stringMatching(message),
  });
  expect(seen).toEqual([]);
});

test('an address that is not a URL is wrong usage', async () => {
  expect(await bench('b.txt', 'b.txt')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('Expected a URL'),
  });
});
