// A store of Python archives, migrated in one command, and then served by stock TorchServe beside the old one.

import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { outputOf, pack } from '../support/command.js';
import { CLI } from '../support/files.js';
import {
  digestsOf,
  expectSameAnswers,
  migrate,
  projectTest,
  storeOf,
  unseenAnswers,
} from '../support/migrating.js';
import { blocksOf } from '../support/readme.js';
import { PYTHON, startStock } from '../support/torchserve.js';

const MOVED = ['causal', 'digits', 'masks', 'resnet', 'sentiment', 't5'];
let cwd, before, result, models, old, next;
const read = (file) => readFileSync(join(cwd, 'out', file), 'utf8');
const port = (file, stage, code) =>
  writeFileSync(
    join(cwd, 'out', file),
    read(file).replace(`throw new Error('${stage} is not ported yet');`, code),
  );

beforeAll(async () => {
  cwd = await storeOf(...MOVED, 'unsure', 'unloadable', 'spelling');
  before = digestsOf(join(cwd, 'store'));
  result = await migrate(cwd, 'store', '--python', PYTHON, '--json');
  models = Object.fromEntries(JSON.parse(result.stdout).models.map((model) => [model.name, model]));
  expect(digestsOf(join(cwd, 'store'))).toEqual(before);
  const archives = (names) => ({ models: names.map((name) => `${name}.mar`) });
  old = await startStock(join(cwd, 'store'), archives([...MOVED, 'unsure']));
  next = await startStock(join(cwd, 'out'), archives(MOVED));
});

test('each archive gets its verdict, and only what agrees is packed', () => {
  expect(result.code).toBe(1);
  expect(result.stderr).toContain("Running the archives' own Python code");
  expect(models).toMatchObject({
    ...Object.fromEntries(
      MOVED.map((name) => [name, { status: 'migrated', comparison: { agrees: true } }]),
    ),
    unsure: { status: 'unfinished', stages: [{ stage: 'postprocess' }], archive: null },
    spelling: { status: 'unfinished', stages: [{ stage: 'unwrap' }, { stage: 'spell' }] },
    unloadable: {
      status: 'failed',
      reason: expect.stringMatching(/does not load.*a_package_that_nobody_has/),
    },
  });
  expect(readdirSync(join(cwd, 'out')).sort()).toEqual(
    [...MOVED.flatMap((name) => [name, `${name}.mar`]), 'spelling', 'unsure'].sort(),
  );
});

test.each(MOVED)(
  "%s gives Python's statuses and bodies for requests that were no samples",
  async (name) => {
    const ask = (server) => unseenAnswers(`${server.inference}/predictions/${name}`, cwd, name);
    const python = await ask(old);
    expect(new Set(python.map(({ text }) => text)).size).toBeGreaterThan(1);
    expectSameAnswers(await ask(next), python);
  },
);

test('a built-in serves where it can, under the old name, version and config', async () => {
  const [described] = await (await fetch(`${next.management}/models/resnet`)).json();
  expect(described).toMatchObject({ modelVersion: '2.5', batchSize: 4, maxBatchDelay: 20 });
  expect(models.resnet.handler).toBe('image_classifier');
  expect(read('resnet/model-config.yaml')).toContain('# Tuned for the shop.');
});

test.each(['digits', 'masks', 'causal'])(
  "%s's project type-checks, and passes its tests",
  async (name) => {
    expect(await projectTest(join(cwd, 'out', name))).toMatchObject({ passes: true });
  },
);

test('the guide shows the handler that goes in, and the one that comes out', () => {
  const shown = blocksOf('docs/guides/migrating.md').map(({ text }) => text);
  expect(shown).toContain(
    readFileSync(join(import.meta.dirname, 'archives/digits_handler.py'), 'utf8'),
  );
  const written = read('digits/handler.ts');
  expect(shown).toContain(written.slice(written.indexOf('export async function initialize')));
});

test("a stage with logic of its own fails its test until it is ported, and then gives Python's answers", async () => {
  const dir = join(cwd, 'out/unsure');
  expect(existsSync(join(dir, 'python/unsure_handler.py'))).toBe(true);
  expect(await projectTest(dir)).toMatchObject({
    passes: false,
    output: expect.stringContaining('postprocess is not ported yet'),
  });

  const unported = read('unsure/handler.ts');
  const scores = `const scores = Array.from(outputs.output.data as Float32Array, Math.exp);
    const best = scores.indexOf(Math.max(...scores));`;
  port('unsure/handler.ts', 'postprocess', `${scores} return best;`);
  expect(await projectTest(dir)).toMatchObject({
    passes: false,
    output: expect.stringContaining("Python has 'unsure'"),
  });
  writeFileSync(join(dir, 'handler.ts'), unported);
  port(
    'unsure/handler.ts',
    'postprocess',
    `${scores} return scores[best] / scores.reduce((a, b) => a + b) >= 0.12 ? best : 'unsure';`,
  );
  expect(await projectTest(dir)).toMatchObject({ passes: true });

  await pack([dir, '--export-path', join(cwd, 'out')]);
  await fetch(`${next.management}/models?url=unsure.mar&initial_workers=1`, { method: 'POST' });
  const ask = (server) => unseenAnswers(`${server.inference}/predictions/unsure`, cwd, 'unsure');
  expectSameAnswers(await ask(next), await ask(old));
});

test("a workflow's nodes fail their tests until they are ported, and it then answers as the old one", async () => {
  const dir = join(cwd, 'out/spelling');
  expect(await projectTest(dir)).toMatchObject({ passes: false });
  port(
    'spelling/nodes.ts',
    'unwrap',
    `return Buffer.from((body as { picture: string }).picture, 'base64');`,
  );
  port(
    'spelling/nodes.ts',
    'spell',
    `return { word: 'zero one two three four five six seven eight nine'.split(' ')[Number(String(body))] };`,
  );
  expect(await projectTest(dir)).toMatchObject({ passes: true });

  const [, flags] = /torchserve-node pack (.*)$/.exec(models.spelling.notes.at(-1));
  await pack([...flags.split(' '), '--export-path', '..'], { cwd: dir });
  const ask = async (server) => {
    await fetch(`${server.management}/workflows?url=spelling.war`, { method: 'POST' });
    return unseenAnswers(`${server.inference}/wfpredict/spelling`, cwd, 'spelling');
  };
  expectSameAnswers(await ask(next), await ask(old));
});

test('the printed lines switch a running server to the new model, and back', async () => {
  const { forward, back } = JSON.parse(result.stdout).switching;
  const follow = async (lines) => {
    const script = lines
      .join('\n')
      .replaceAll('http://127.0.0.1:8081', old.management)
      .replaceAll('curl ', 'curl --fail --silent ')
      .replace('torchserve-node pack', `"${process.execPath}" "${CLI}" pack`);
    await outputOf('sh', ['-ec', script], { cwd });
    const [{ modelVersion, modelUrl }] = await (
      await fetch(`${old.management}/models/causal`)
    ).json();
    return [
      modelVersion,
      modelUrl,
      await unseenAnswers(`${old.inference}/predictions/causal`, cwd, 'causal'),
    ];
  };
  const python = await unseenAnswers(`${old.inference}/predictions/causal`, cwd, 'causal');
  expect(await follow(forward)).toEqual(['1.0-node', 'causal-node.mar', python]);
  expect(await follow(back)).toEqual(['1.0', 'causal.mar', python]);
});
