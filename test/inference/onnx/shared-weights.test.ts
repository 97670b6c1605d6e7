import {
  chmodSync,
  copyFileSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  truncateSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { loadMessage } from '../../../src/tools/worker-client/batch.js';
import { WorkerProcess } from '../../../src/tools/worker-client/worker-process.js';
import { CLI, fixture, folderWith, modelDir, readFixture } from '../../support/files.js';
import { askForTokens, batched, pythonTokens, staggeredAnswers } from '../../support/generation.js';
import { largestDifference } from '../../support/numbers.js';
import { PACKED, pythonIds, servePacked } from '../../support/packed.js';
import { json, rest, serve } from '../../support/worker.js';

const PYTHON = readFixture('models/products/answers.json');
const SHARED = { node: { shareWeights: true } };

const products = (name = 'plain', config: object = SHARED) =>
  modelDir({
    handler: 'base_handler',
    config,
    files: { 'model.onnx': { copy: fixture(`models/products/${name}.onnx`) } },
  });

async function expectPythonsAnswer(worker, name = 'plain') {
  const answer = json(await worker.one(rest({ x: PYTHON.x })));
  expect(Object.keys(answer)).toEqual(Object.keys(PYTHON[name]));
  for (const [output, [row]] of Object.entries<number[][]>(PYTHON[name]))
    expect(largestDifference(answer[output][0], row), output).toBeLessThan(1e-3);
}

/** A place for shared weights that no other test uses. */
function place() {
  const dir = folderWith();
  const home = join(dir, `torchserve-node-weights-${process.geteuid()}`);
  const below = (name) =>
    (existsSync(home) ? readdirSync(home) : [])
      .map((key) => join(home, key, name))
      .filter(existsSync);
  return {
    dir,
    home,
    env: { TORCHSERVE_NODE_SHARED_WEIGHTS: dir },
    below,
    files: () => below('packed/weights'),
  };
}

const mappedBy = (worker) => [
  ...new Set(
    readFileSync(`/proc/${worker.process.pid}/maps`, 'utf8').match(/\/\S*packed\/weights$/gm),
  ),
];

describe.runIf(process.platform === 'linux')('shared weights', () => {
  test("workers that start together map one file, and give Python's answers", async () => {
    const [dir, { env, files, below }] = [products(), place()];
    const workers = await Promise.all([1, 2, 3].map(() => serve(dir, { env })));
    expect(files()).toHaveLength(1);
    for (const worker of workers) {
      expect(mappedBy(worker)).toEqual(files());
      await expectPythonsAnswer(worker);
    }
    expect(readFileSync(below('packed/graph')[0], 'latin1').match(/prepacked_0/g)).toHaveLength(7);
  });

  test('a restarted worker finds the file, and does not write it again', async () => {
    const [dir, { env, files }] = [products(), place()];
    await (await serve(dir, { env })).process.kill();
    const { ctimeMs } = statSync(files()[0]);
    await expectPythonsAnswer(await serve(dir, { env }));
    expect(statSync(files()[0]).ctimeMs).toBe(ctimeMs);
  });

  test('weights in blocks, which the runtime reads back wrongly, are not saved packed', async () => {
    const { env, below } = place();
    await expectPythonsAnswer(await serve(products('blocks'), { env }), 'blocks');
    expect(readFileSync(below('packed/graph')[0], 'latin1')).not.toContain('prepacked_0');
  });

  test.each(['qwen3', 't5'])("the packed graph of %s gives Python's tokens", async (type) => {
    const { cases } = PACKED[type];
    const worker = await servePacked(type, SHARED.node);
    const bodies = cases.map(({ inputs, parameters }) => ({
      inputs,
      parameters: { ...parameters, return_tensors: true },
    }));
    expect(await staggeredAnswers(worker, bodies, 0)).toEqual(cases.map(pythonIds));
    expect(mappedBy(worker)).toHaveLength(type === 't5' ? 2 : 1);
  });

  test.each(['causal', 't5'])("Optimum's %s graph gives Python's tokens", async (name) => {
    const cases = readFixture('released/export-1/answers.json')[name];
    const dir = folderWith({
      '.': { copy: fixture(`released/export-1/${name}`) },
      'model-config.yaml': JSON.stringify(SHARED),
    });
    const worker = await serve(dir, { env: place().env });
    expect(await batched(worker, cases.map(askForTokens))).toEqual(cases.map(pythonTokens));
    expect(mappedBy(worker)).toHaveLength(name === 't5' ? 2 : 1);
  });

  const overwrite = (path) => {
    const { size, atime, mtime } = statSync(path);
    chmodSync(path, 0o600);
    writeFileSync(path, Buffer.alloc(size, 7), { flag: 'r+' });
    return () => utimesSync(path, atime, mtime);
  };
  const cut = (path) => (chmodSync(path, 0o600), truncateSync(path, 5000));

  test.each([
    ['overwritten, with its time put back', (path) => overwrite(path)()],
    ['cut short', cut],
    ['removed', (path) => rmSync(path)],
    ['without its seal', (path) => (overwrite(path), rmSync(join(path, '../seal')))],
  ])('a file that is %s is written anew', async (_, damage) => {
    const [dir, { env, files }] = [products(), place()];
    await (await serve(dir, { env })).process.kill();
    damage(files()[0]);
    const worker = await serve(dir, { env });
    await expectPythonsAnswer(worker);
    expect(mappedBy(worker)).toEqual(files());
  });

  test.each([
    ['overwritten', overwrite],
    ['cut short', cut],
  ])('a worker whose file is %s under it reads the model again', async (_, damage) => {
    const { env, files } = place();
    const worker = await serve(products(), { env });
    damage(files()[0]);
    await expectPythonsAnswer(worker);
    await expect.poll(() => worker.log()).toMatch(/has been changed or removed/);
  });

  test('a model that is replaced gets its own answers, and its old file goes', async () => {
    const [dir, { env, files }] = [products(), place()];
    await (await serve(dir, { env })).process.kill();
    copyFileSync(fixture('models/products/blocks.onnx'), join(dir, 'model.onnx'));
    await expectPythonsAnswer(await serve(dir, { env }), 'blocks');
    expect(files()).toHaveLength(1);
  });

  test('a file stays while a worker uses it, and goes at the next load after that', async () => {
    const { env, files } = place();
    const [first, second] = [await serve(products(), { env }), await serve(products(), { env })];
    expect(files()).toHaveLength(2);
    await first.process.kill();
    const third = await serve(products(), { env });
    expect(files().sort()).toEqual([...mappedBy(second), ...mappedBy(third)].sort());
  });

  test('workers that are killed while the file is being written leave the next serving rightly', async () => {
    const [dir, { env, files, below }] = [products(), place()];
    let interrupted = 0;
    for (const delay of [0, 20, 60, 120]) {
      for (const packed of below('packed')) rmSync(packed, { recursive: true });
      const options = { command: [process.execPath, CLI, 'worker'], cwd: dir, env, onLine() {} };
      const doomed = await WorkerProcess.start(options);
      const holders = () => below('lock').flatMap((lock) => readdirSync(lock));
      const [earlier] = holders();
      doomed.socket.send(loadMessage({ name: 'm', dir, handler: 'base_handler' }, 1));
      while (files().length === 0 && holders().every((holder) => holder === earlier))
        await sleep(1);
      const waiting = serve(dir, { env });
      await sleep(delay);
      if (files().length === 0) interrupted++;
      await doomed.kill();

      const next = await waiting;
      await expectPythonsAnswer(next);
      expect(mappedBy(next)).toEqual(files());
      expect(below('lock')).toEqual([]);
      await next.process.kill();
    }
    expect(interrupted).toBeGreaterThan(0);
  });

  test.each([
    ['cannot be made', ({ home }) => writeFileSync(home, ''), /is a file, not a folder/],
    [
      'others can write to',
      ({ home }) => (mkdirSync(home), chmodSync(home, 0o777)),
      /only this user/,
    ],
  ])('with a folder that %s, the worker has its own weights', async (_, spoil, cause) => {
    const where = place();
    spoil(where);
    const worker = await serve(products(), { env: where.env });
    await expectPythonsAnswer(worker);
    expect(mappedBy(worker)).toEqual([]);
    await expect.poll(() => worker.log()).toMatch(cause);
  });

  test('a disk that fills up while it is written leaves nothing behind', async () => {
    const [dir, { env, files, below }] = [products(), place()];
    const command = ['sh', '-c', 'ulimit -f 100; exec "$@"', 'sh', process.execPath, CLI, 'worker'];
    const worker = await serve(dir, { env, command });
    await expectPythonsAnswer(worker);
    await expect.poll(() => worker.log()).toMatch(/are not shared/);
    expect([...files(), ...below('lock')]).toEqual([]);
  });

  test('a large model is shared unasked, wherever it lies, unless its config says no', async () => {
    // A doc_string of 8 MB.
    const padding = [Buffer.of(0x32, 0x80, 0x80, 0x80, 0x04), Buffer.alloc(2 ** 23, 32)];
    const large = (config) => {
      const dir = products('plain', config);
      writeFileSync(join(dir, 'model.onnx'), Buffer.concat(padding), { flag: 'a' });
      return dir;
    };
    const unpacked = `models/${'0f'.repeat(16)}`;
    const dirs = [
      large({}),
      join(folderWith({ [unpacked]: { copy: large({}) } }), unpacked),
      large({ node: { shareWeights: false } }),
      large({ node: { mapWeights: false } }),
      products('plain', {}),
    ];
    const TMPDIR = folderWith();
    const workers = await Promise.all(dirs.map((dir) => serve(dir, { env: { TMPDIR } })));
    expect(workers.map(mappedBy)).toEqual([
      [expect.stringContaining(TMPDIR)],
      [expect.stringContaining(dirs[1])],
      [],
      [],
      [],
    ]);
  });
});
