// The measuring clients and the energy metrics, with the real frontend and its tokens on.

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { beforeAll, expect, test } from 'vitest';
import { markAnswer } from '../../src/tools/measure/squad/score.js';
import { CONSUMER, powercap, RANGE } from '../worker/energy/powercap.js';
import { cli, pack, startServer } from '../support/command.js';
import { fixture, fixtureModel, folderWith, modelDir, ROOT } from '../support/files.js';
import { frontendFolder, KEPT_CACHE, PYTHON_BIN, python } from '../support/torchserve.js';

const rapl = powercap({ 'intel-rapl:0': ['package-0', RANGE - 2e6] });
const counting = (microjoules) =>
  JSON.stringify({ write: { [rapl.counter('intel-rapl:0')]: microjoules } });
let frontend;

const client = (command, model, ...flags) =>
  cli([command, `${frontend.inference}/predictions/${model}`, '--json', ...flags], {
    cwd: frontend.dir,
  });
const reportOf = async (...args) =>
  JSON.parse((await client(...args, '--key-file', 'key_file.json')).stdout);

beforeAll(async () => {
  const store = folderWith();
  const tokenizer = { 'tokenizer.json': { copy: fixture('models/encoder/tokenizer.json') } };
  const models = [
    modelDir({
      name: 'metered',
      config: { node: { energy: true } },
      files: { 'handler.ts': CONSUMER },
    }),
    modelDir({
      name: 'qa',
      from: 'question-answering',
      handler: 'question_answering',
      files: tokenizer,
    }),
    fixtureModel('scripted.ts:stream', undefined, 'stream'),
  ];
  await Promise.all(models.map((model) => pack([model, '--export-path', store])));

  // The frontend's own file, with the lines that the docs say to add.
  const stock = readFileSync(
    join(PYTHON_BIN, '../lib/python3.11/site-packages/ts/configs/metrics.yaml'),
  );
  const [, added] = /```yaml\nmodel_metrics:\n(.*?)```/s.exec(
    readFileSync(join(ROOT, 'docs/reference/energy.md'), 'utf8'),
  );
  const config = folderWith({ 'metrics.yaml': `${stock}\n${added}` });
  frontend = await frontendFolder(
    { metrics_config: join(config, 'metrics.yaml') },
    {
      'wrap.json': counting(5e6),
      'tiny.json': counting(5e6 + 1),
      'idle.json': '{}',
      'stream.json': '{"count":3,"wait":20}',
      'broken.json': '{"count":2,"fail":"out of words"}',
    },
  );
  await startServer(['start', '--ncs', '--model-store', store, '--models', 'all'], {
    cwd: frontend.dir,
    env: {
      ...frontend.env,
      ...KEPT_CACHE,
      PATH: `${PYTHON_BIN}:${process.env.PATH}`,
      TORCHSERVE_NODE_POWERCAP: rapl.dir,
    },
  });
});

test('bench needs the inference token, and says so', async () => {
  expect(await client('bench', 'metered', 'idle.json')).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/Token Authorization failed.*--token/),
  });
  const { inference } = JSON.parse(readFileSync(join(frontend.dir, 'key_file.json'), 'utf8'));
  const { stdout } = await client(
    'bench',
    'metered',
    'idle.json',
    '-c',
    '4',
    '--token',
    inference.key,
  );
  expect(JSON.parse(stdout)).toMatchObject({ succeeded: 100, failed: 0, firstChunkMs: null });
});

test("bench times the frontend's streams, and sees those that fail", async () => {
  const report = await reportOf(
    'bench',
    'stream',
    'stream.json',
    'broken.json',
    '-n',
    '4',
    '--warmup',
    '1',
  );
  expect(report.errors).toMatchObject([{ kind: 'stream error', count: 2 }]);
  expect(report.firstChunkMs.mean).toBeLessThan(report.latencyMs.mean);
});

test("energy and CPU time add up on the frontend's metrics page, down to a microjoule", async () => {
  await reportOf('bench', 'metered', 'wrap.json', 'tiny.json', '-n', '2', '--warmup', '0');
  const valueOf = async (series) =>
    Number(new RegExp(`^${series}.*} (\\S+)$`, 'm').exec(await frontend.page())?.[1]);
  await expect
    .poll(() => valueOf('BatchEnergy\\{Source="rapl",ModelName="metered"'), { timeout: 10_000 })
    .toBeCloseTo(7.000001, 8);
  expect(await valueOf('BatchCpuTime\\{ModelName="metered"')).toBeGreaterThan(0);
});

test("squad's scores are Transformers', for a served model and for awkward text", async () => {
  const squad2 = join(ROOT, 'test/tools/measure/squad-2.json');
  const { scores } = await reportOf('squad', 'qa', '--predict-file', squad2, '--output-dir', 'out');

  const pieces = [
    ...[
      'a',
      'An',
      'THE',
      'the',
      'cat',
      'cat',
      'é',
      'e\u0301',
      'ΟΔΟΣ',
      'İ',
      'ß',
      '½',
      '٣',
      '北',
      '😀',
    ],
    ...['.', '-', '_', "'", '`', '\\', '’', '–', '«', '。'],
    ...[' ', ' ', ' ', '\t', '\n', '\x1c', '\x85', '\xa0', '\u200b', '\u2028', '\u3000', '\ufeff'],
  ];
  const words = fc
    .array(fc.constantFrom(...pieces), { maxLength: 6 })
    .map((parts) => parts.join(''));
  const cases = fc
    .sample(fc.tuple(words, words, words, fc.nat(2)), { numRuns: 5000, seed: 7 })
    .map(([a, b, c, count]) => ({ answer: a + b, truths: [`${b} ${c}`, a].slice(0, count) }));
  const qas = cases.map(({ truths }, id) => ({
    id: String(id),
    answers: truths.map((text) => ({ text })),
  }));
  const awkward = folderWith({
    'dev.json': JSON.stringify({ data: [{ paragraphs: [{ qas }] }] }),
    'predictions.json': JSON.stringify({ ...cases.map(({ answer }) => answer) }),
  });

  const [served, marks] = await python(
    'squad_scores.py',
    squad2,
    join(frontend.dir, 'out'),
    join(awkward, 'dev.json'),
    awkward,
  );
  expect(scores).toEqual(
    Object.fromEntries(
      Object.entries(served.scores).map(([name, value]) => [name, expect.closeTo(value, 9)]),
    ),
  );
  const differing = cases.filter(({ answer, truths }, id) => {
    const { exact, f1 } = markAnswer(answer, truths, true);
    return exact !== marks.exact[id] || Math.abs(f1 - marks.f1[id]) > 1e-12;
  });
  expect(differing).toEqual([]);
  expect(Object.values(marks.f1).filter((f1) => f1 > 0 && f1 < 1).length).toBeGreaterThan(200);
});
