import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { cli, startDev } from '../../support/command.js';
import { fixtureModel, folderWith, modelDir, ROOT } from '../../support/files.js';
import { mockServer } from '../measure/mock-server.js';

const jsonl = (bodies) =>
  join(folderWith({ 's.jsonl': bodies.map((body) => JSON.stringify(body)).join('\n') }), 's.jsonl');

/** A model that answers `{"y": [<expression of x, at and batch>]}`. */
const computing = (expression, config = { batchSize: 8 }) =>
  modelDir({
    handler: 'handler.mjs',
    config,
    files: {
      'handler.mjs': `export const handle = (batch) => batch?.map(({ body: { x } }, at) => ({ y: [${expression}] }));`,
    },
  });

async function compare(...args) {
  const { code, stdout, stderr } = await cli(['compare', ...args, '--json']);
  return { code, stderr, report: stdout && JSON.parse(stdout) };
}

const hundred = jsonl(Array.from({ length: 100 }, (_, x) => ({ x })));
const few = jsonl([{ x: 1 }, { x: 22 }, { x: 333 }]);

test('one planted difference among 100 requests is found, and named', async () => {
  const planted = computing('x / 8 + 1e-6 + (x === 57 ? 0.002 : 0)', { batchSize: 5 });
  const { code, stdout } = await cli(['compare', computing('x / 8'), planted, hundred]);
  expect(code).toBe(1);
  expect(stdout.match(/^DIFFERS .*/gm)).toEqual([
    `DIFFERS ${hundred}:58 at $.y[0]: they differ by 0.002`,
  ]);
  expect(stdout).toMatch(/old: 7\.125\n +new: 7\.127/);
  expect(stdout).toMatch(/Requests +100: 99 agree, 1 differ; 100 also compared in batches/);
  expect(stdout).toMatch(/Worst +a difference of 0\.002, in .*:58 /);
  expect(stdout).toMatch(
    /p50 [\d.]+ ms.* for 8 at once; memory \d+ MiB[^]* for 5 at once; memory \d+ MiB/,
  );
  expect(stdout).toContain("inferred from the answers' shape");
});

test('a difference that shows only in a batch is found', async () => {
  const leaking = computing('x + 0.5 + (at === 2 ? batch[0].body.x : 0)', { batchSize: 3 });
  const { code, report } = await compare(computing('x + 0.5', {}), leaking, few);
  expect(code).toBe(1);
  expect(report.differences).toMatchObject([
    { sample: `${few}:2`, inBatch: true, changedInBatch: ['new'], old: '22.5', new: '23.5' },
  ]);
});

test('a model is compared with a URL, within the tolerance that is given', async () => {
  const { url, stop } = await startDev([computing('x / 8 + 0.002')]);
  const sides = [computing('x / 8'), `${url}/predictions/model`, few];
  expect((await compare(...sides)).report).toMatchObject({ agrees: false, differed: 3 });
  const { code, report } = await compare(...sides, '--tolerance', '0.01');
  expect(code).toBe(0);
  expect(report).toMatchObject({
    agreed: 3,
    batched: 3,
    new: { memoryBytes: null, largestBatch: 8 },
  });
  expect(report.old.memoryBytes).toBeGreaterThan(2 ** 24);
  await stop();
});

test("the reference page's example agrees", async () => {
  const page = readFileSync(join(ROOT, 'docs/reference/compare.md'), 'utf8');
  const [served, compared] = Array.from(
    page.matchAll(/^torchserve-node (?:dev|compare) ([^#\n]*)/gm),
    ([, line]) => line.trim(),
  );
  const { url, stop } = await startDev([served], { cwd: ROOT });
  const args = compared.replace('http://127.0.0.1:8080', url).split(' ');
  const { code, stdout } = await cli(['compare', ...args], { cwd: ROOT });
  expect([code, stdout.trim().split('\n').at(-1)]).toEqual([0, 'They agree on 1 of 1 requests.']);
  await stop();
});

test('streams are compared whole, with and without continuous batching', async () => {
  const stream = (config) => fixtureModel('scripted.ts:stream', { batchSize: 4, ...config });
  const samples = jsonl([
    { count: 1 },
    { count: 5 },
    { chunks: [{ p: 0.5 }, { p: 1 }] },
    { count: 2, fail: 'x' },
  ]);
  const { code, report } = await compare(stream({}), stream({ continuousBatching: true }), samples);
  expect(code).toBe(0);
  expect(report).toMatchObject({ agreed: 3, bothFailed: 1, new: { largestBatch: 4 } });
  expect(report.failures[0].new).toMatch(/^200, and then an error: .*: x$/);
});

test("a built-in's task decides for a URL too", async () => {
  const { url } = await mockServer((_, response) => response.end('[0.5]'));
  const samples = jsonl([{ inputs: 'Hello' }]);
  const { report } = await compare(
    url,
    modelDir({ from: 'encoder', handler: 'feature_extraction' }),
    samples,
  );
  expect(report.comparedBy).toEqual({
    comparisons: ['cosine'],
    from: 'task',
    task: 'feature_extraction',
  });
  expect(report.differed).toBe(1);
});

test.each([
  ['dies', 'x === 22 ? process.exit(1) : x', /Worker died/],
  [
    'hangs',
    'x === 22 ? Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0) : x',
    /within its timeout of 2 s/,
  ],
])('a side that %s is reported', async (_, expression, message) => {
  const { url } = await mockServer((body, response) =>
    response.end(`{"y": [${JSON.parse(body).x}]}`),
  );
  const { code, report } = await compare(url, computing(expression), few, '--timeout', '2');
  expect(code).toBe(1);
  expect(report).toMatchObject({ agrees: false, agreed: 1, notCompared: 2 });
  expect(report.new.lost).toEqual({
    samples: [`${few}:2`],
    message: expect.stringMatching(message),
  });
});

test('each URL gets its own token, and none is printed', async () => {
  const echoing = (word) =>
    mockServer((_, response) => response.end(`${word} ${response.req.headers.authorization}`));
  const [old, next] = [await echoing('old'), await echoing('new')];
  const keys = join(folderWith({ 'k.json': '{"inference": {"key": "SECRET-new"}}' }), 'k.json');
  const args = [
    `${old.url}?key=SECRET`,
    next.url,
    few,
    '--token',
    'SECRET-old',
    '--new-key-file',
    keys,
  ];
  const { stdout, stderr } = await cli(['compare', ...args]);
  expect(new Set(old.seen.map(({ headers }) => headers.authorization))).toEqual(
    new Set(['Bearer SECRET-old']),
  );
  expect(next.seen.at(-1).headers.authorization).toBe('Bearer SECRET-new');
  expect(stdout).toContain('Bearer <token>');
  expect(stdout).toContain('memory unknown');
  expect(stdout + stderr).not.toContain('SECRET');
});

test('a refused token ends the comparison, with the flags that mend it', async () => {
  const { url, seen } = await mockServer((_, response) =>
    response.writeHead(400).end('{"code": 400, "message": "Token Authorization failed."}'),
  );
  const { code, report } = await compare(url, url, few);
  expect([code, seen.length]).toEqual([1, 1]);
  expect(report.old.lost.message).toMatch(/wants a token.*--old-token/);
});

test('a Python handler needs a Python that has torchserve', async () => {
  const model = modelDir({ handler: 'handler.py', files: { 'handler.py': '' } });
  const { code, stderr } = await compare(model, model, few, '--python', process.execPath);
  expect(code).toBe(1);
  expect(stderr).toContain('is not a Python with torchserve==0.12.0 installed');
});

test.each([
  [['a', 'b']],
  [['a', 'b', 'c', '--tolerance', '-1']],
  [['a', 'b', 'c', '--old-token', 'SECRET\nx']],
  [['http://me:SECRET@', 'b', 'c']],
])('%j is wrong usage', async (args) => {
  const { code, stderr } = await cli(['compare', ...args]);
  expect(code).toBe(2);
  expect(stderr).not.toContain('SECRET');
});
