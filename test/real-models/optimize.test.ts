// What `optimize` writes and says, on graphs whose outcome is known and on tiny checkpoints.

import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { load } from 'js-yaml';
import { InferenceSession, Tensor } from 'onnxruntime-node';
import { beforeAll, expect, test } from 'vitest';
import { cpuQuota } from '../../src/inference/onnx/cpu-quota.js';
import { cli } from '../support/command.js';
import { fixture, folderWith } from '../support/files.js';
import { largestDifference } from '../support/numbers.js';
import { exported, script } from '../support/real-models.js';
import { KEPT_CACHE } from '../support/torchserve.js';

const sources = folderWith();
beforeAll(async () => {
  await script('optimize_graphs.py', sources);
  await script(
    'tiny_checkpoints.py',
    sources,
    'generator',
    'classifier',
    'tagger',
    'filler',
    'answerer',
  );
});

async function optimize(model, ...flags) {
  const out = join(folderWith(), 'out');
  const { code, stdout, stderr } = await cli(['optimize', model, '--out', out, ...flags], {
    env: KEPT_CACHE,
  });
  expect(code, stderr).toBe(0);
  expect(readdirSync(join(out, '..'))).toEqual(['out']);
  return { out, stdout, report: flags.includes('--json') ? JSON.parse(stdout) : undefined };
}

const graphOf = (name) => join(sources, name, 'model/model.onnx');
const withSamples = (name, ...flags) =>
  optimize(
    join(sources, name, 'model'),
    '--samples',
    join(sources, name, 'samples.jsonl'),
    ...flags,
  );

test('a model that gains is written smaller, with its layout, and keeps its answers', async () => {
  writeFileSync(join(sources, 'wide/model/model-config.yaml'), '# Ours.\nresponseTimeout: 30\n');
  const { out, report } = await withSamples('wide', '--tolerance', '0.15', '--json');
  expect(report).toMatchObject({ changed: true, samples: { calibrating: 20, judging: 60 } });
  expect(statSync(join(out, 'model.onnx')).size).toBeLessThan(statSync(graphOf('wide')).size / 3);

  const text = readFileSync(join(out, 'model-config.yaml'), 'utf8');
  const { workers, threads, batchSize } = report.layout;
  expect(text).toMatch(/^# Ours/);
  expect(load(text)).toMatchObject({
    responseTimeout: 30,
    minWorkers: workers,
    batchSize,
    node: { threads },
  });
  expect(workers * threads).toBeLessThanOrEqual(cpuQuota());

  // Its input is far larger than any sample's, and the second row's must not touch the first's.
  const row = Array.from({ length: 64 }, (_, at) => 50 * Math.sin(at));
  const run = async (path, ...rows) => {
    const x = new Tensor('float32', rows.flat(), [rows.length, 64]);
    return [...(await (await InferenceSession.create(path)).run({ x })).y.data].slice(0, 16);
  };
  const alone = await run(join(out, 'model.onnx'), row);
  expect(largestDifference(alone, await run(graphOf('wide'), row))).toBeLessThan(50 * 0.1);
  expect(await run(join(out, 'model.onnx'), row, Array(64).fill(1e6))).toEqual(alone);
});

test('a model that every recipe spoils comes out unchanged', async () => {
  const { out, stdout } = await withSamples('cancelling', '--tolerance', '0.15');
  expect(readFileSync(join(out, 'model.onnx')).equals(readFileSync(graphOf('cancelling')))).toBe(
    true,
  );
  expect(stdout).toMatch(/^int8 by rows .* fails +0\.\d+: \d+ of 60 answers within 0.15$/m);
  expect(stdout).toMatch(/^None passed\. Wrote .* with the original weights/m);
});

test.each(['level', 'old', 'branching'])('the %s graph is rounded, and no more', async (name) => {
  const { report } = await withSamples(name, '--tolerance', '0.1', '--json');
  const [original, rows] = report.variants;
  expect(rows).toMatchObject({ name: 'int8 by rows', agreement: 1 });
  expect(rows.bytes).toBeLessThan(0.9 * original.bytes);
});

test.each([
  ['classifier', 'top labels'],
  ['tagger', 'entities'],
  ['filler', 'top tokens'],
  ['answerer', 'answers'],
])('a tiny %s is judged on the built-in samples, by its %s', async (name, measure) => {
  const { report } = await optimize(
    (await exported(join(sources, name), '--no-verify')).dir,
    '--min-agreement',
    '0',
    '--json',
  );
  expect(report).toMatchObject({ measure, samples: { source: 'built-in' } });
  expect(report.samples.judging).toBeGreaterThan(100);
  expect(report.variants[0].agreement).toBe(1);
});

test("Optimum's T5 gets the recipes of a generator", async () => {
  const { report } = await optimize(
    fixture('released/export-1/t5'),
    '--min-agreement',
    '0.5',
    '--json',
  );
  const agreements = Object.fromEntries(
    report.variants.map(({ name, agreement }) => [name, agreement]),
  );
  expect(agreements['int8 by rows']).toBeGreaterThan(0.85);
  expect(agreements['8-bit blocks']).toBeGreaterThan(agreements['4-bit blocks']);
  // It batches continuously, so a second worker would stall the frontend.
  expect(new Set(report.layouts.map(({ workers }) => workers))).toEqual(new Set([1]));
});

test('export gives a generator 4 bits, and refuses them to another model', async () => {
  const { report } = await exported(join(sources, 'generator'), '--quantize', 'int4');
  expect(report).toMatch(
    /^As int4: 4-bit blocks; beside the float32 model, [\d.]+: \d+ of \d+ next tokens/m,
  );
  await expect(exported(join(sources, 'classifier'), '--quantize', 'int4')).rejects.toThrow(
    /int4 is for generators/,
  );
});

test('an export that quantizing plainly breaks is not written', async () => {
  const cwd = folderWith({
    'model.py': `import torch
class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.first = torch.nn.Linear(64, 128, bias=False)
    def forward(self, x):
        one, other = self.first(x).chunk(2, 1)
        return one - other
`,
  });
  await script('cancelling_weights.py', join(cwd, 'weights.pt'));
  const flags = ['--model-file', 'model.py', '--input-shape', '1,64', '--quantize', 'int8'];
  const { code, stderr } = await cli(['export', 'weights.pt', ...flags, '--out', 'out'], {
    cwd,
    env: KEPT_CACHE,
  });
  expect([code, stderr]).toEqual([1, expect.stringMatching(/As int8 the model is broken/)]);
  expect(existsSync(join(cwd, 'out'))).toBe(false);
});
