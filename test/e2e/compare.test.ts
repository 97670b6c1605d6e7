// `compare` with archives from torch-model-archiver, on the real Python worker.

import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { cli, pack, startServer } from '../support/command.js';
import { fixture, folderWith, modelDir, ROOT } from '../support/files.js';
import { archiver, frontendFolder, PYTHON, python } from '../support/torchserve.js';

const PYTHON_HANDLER = `
def handle(data, context):
    if data is not None:
        return [{"id": 2**60 + row["body"]["x"], "root": row["body"]["x"] ** 0.5} for row in data]
`;

const PLANTED_HANDLER = `
export const handle = (data) =>
  data?.map(({ body: { x } }) => ({
    id: 2n ** 60n + BigInt(x),
    root: Math.fround(Math.sqrt(x)) + (x === 73 ? 0.001 : 0),
  }));
`;

async function compare(...args) {
  const { code, stdout, stderr } = await cli(['compare', ...args, '--python', PYTHON, '--json']);
  return { code, stderr, report: stdout && JSON.parse(stdout) };
}

test('one planted difference among 100 requests is found between a Python archive and ours', async () => {
  const work = folderWith({
    'roots.py': PYTHON_HANDLER,
    'config.yaml': 'batchSize: 8\n',
    'samples.jsonl': Array.from({ length: 100 }, (_, x) => `{"x": ${x}}\n`).join(''),
    'bad.json': '{}',
  });
  await archiver(work, 'old', ['--handler', 'roots.py', '-c', 'config.yaml'], work);
  const source = modelDir({ config: { batchSize: 4 }, files: { 'handler.ts': PLANTED_HANDLER } });
  const ours = await pack([source, '--export-path', work]);

  const [samples, bad] = [join(work, 'samples.jsonl'), join(work, 'bad.json')];
  const { code, report, stderr } = await compare(join(work, 'old.mar'), ours, samples, bad);
  expect(code).toBe(1);
  expect(report).toMatchObject({ agreed: 99, differed: 1, bothFailed: 1, batched: 100 });
  expect(report.differences).toMatchObject([
    { sample: `${samples}:74`, path: '$.root', old: '8.54400374531753' },
  ]);
  expect([report.old.largestBatch, report.new.largestBatch]).toEqual([8, 4]);
  expect(report.old.memoryBytes).toBeGreaterThan(report.new.memoryBytes);
  expect(stderr).toContain("[old] KeyError: 'x'");
});

test("Python's image_classifier on TorchScript agrees with ours on ONNX", async () => {
  const work = folderWith({ 'config.yaml': 'batchSize: 3\n' });
  await python('resnet.py', work);
  for (const [name, file] of Object.entries({ torch: 'model.pt', onnx: 'model.onnx' })) {
    const flags = ['--handler', 'image_classifier', '--serialized-file', file, '-c', 'config.yaml'];
    await archiver(work, name, flags, work);
  }
  const pictures = ['small.png', 'tall.jpg', 'wide.jpg'].map((name) => fixture(`images/${name}`));
  const archives = [join(work, 'torch.mar'), join(work, 'onnx.mar')];
  const { report } = await compare(...archives, ...pictures, '--tolerance', '0.01');
  expect(report).toMatchObject({ agrees: true, agreed: 3, batched: 3, differences: [] });
  expect(report.comparedBy).toMatchObject({ comparisons: ['ranking'], task: 'image_classifier' });
  expect(report.worst.number.size).toBeGreaterThan(0);
});

test('a bare folder whose handler.py cannot load names the cause, and is left as it was', async () => {
  const dir = folderWith({ 'handler.py': 'import no_such_package\n' });
  const { code, stderr } = await compare(dir, dir, fixture('images/small.png'));
  expect(code).toBe(1);
  expect(stderr).toMatch(/^error: .* cannot load .*No module named 'no_such_package'/m);
  expect(readdirSync(dir)).toEqual(['handler.py']);
});

test('a model agrees with itself behind the real frontend, which wants its token', async () => {
  const [digits, store, frontend] = [
    join(ROOT, 'examples/digits'),
    folderWith(),
    await frontendFolder(),
  ];
  await pack([digits, '--export-path', store]);
  await startServer(
    ['start', '--ncs', '--python', PYTHON, '--model-store', store, '--models', 'all'],
    {
      cwd: frontend.dir,
      env: frontend.env,
    },
  );
  const args = [digits, `${frontend.inference}/predictions/digits`, join(digits, 'sample.png')];
  expect((await compare(...args)).report.new.lost.message).toContain('wants a token');
  const { code, report } = await compare(
    ...args,
    '--new-key-file',
    join(frontend.dir, 'key_file.json'),
  );
  expect([code, report.agreed, report.batched]).toEqual([0, 1, 1]);
});
