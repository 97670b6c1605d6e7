// What `export` proves, says and records, on tiny models that are right.

import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { cli, pack } from '../support/command.js';
import { fixture, folderWith } from '../support/files.js';
import { filesIn, mockHub } from '../support/hub.js';
import { exported, script } from '../support/real-models.js';
import { KEPT_CACHE } from '../support/torchserve.js';

const sources = folderWith();
const source = (name) => join(sources, name);
const NAMES = ['classifier', 'labeller', 'detector', 'generator', 'rewriter', 'module'];
beforeAll(() => script('tiny_checkpoints.py', sources, ...NAMES));

/** A copy of a checkpoint, with these keys changed in one of its files. */
function changed(name, file, changes) {
  const dir = folderWith({ '.': { copy: source(name) } });
  const own = JSON.parse(readFileSync(join(dir, file), 'utf8'));
  writeFileSync(join(dir, file), JSON.stringify({ ...own, ...changes }));
  return dir;
}

const jsonLines = (bodies) => bodies.map((body) => JSON.stringify(body)).join('\n');

test("a user's samples are proved, the int8 model is reported on, and check shows both", async () => {
  const samples = folderWith({
    'plain.txt': 'The ferry.\n',
    'more.jsonl': jsonLines([
      { inputs: ['A joy', ['The end', 'is a joy']], parameters: { top_k: 2 } },
      { text: 'New York', text_pair: 'Yes', parameters: { function_to_apply: 'sigmoid' } },
      { inputs: 'Who?', parameters: { function_to_apply: 'unheard-of' } },
    ]),
  });
  const flags = ['--samples', samples, '--quantize', 'int8'];
  const { dir, report } = await exported(source('classifier'), ...flags);
  expect(report).toMatch(/^Before quantizing, verified against the text-classification pipeline/m);
  expect(report).toMatch(/answers: +3 requests agree through a worker, alone and in batches/);
  expect(report).toMatch(/Python has no answer for .*more\.jsonl:3, so it shows nothing/);
  expect(report).toMatch(
    /^As int8: int8 by rows; beside the float32 model, .* of 18\d top labels/m,
  );

  expect(readFileSync(join(dir, 'verification.json'), 'utf8')).not.toContain(samples);
  const { stdout, stderr } = await cli(['check', await pack([dir], { cwd: folderWith() })]);
  expect(stdout).toMatch(/Before quantizing, verified.*As int8/s);
  expect(stderr).not.toContain('no longer holds');
});

test('pictures are proved raw and in base64', async () => {
  const samples = folderWith({
    'turned.jpg': { copy: fixture('images/turned.jpg') },
    'alpha.txt': readFileSync(fixture('images/alpha.png')).toString('base64'),
    'grey.json': JSON.stringify({
      data: readFileSync(fixture('images/grey.png')).toString('base64'),
    }),
  });
  const { report } = await exported(source('labeller'), '--samples', samples);
  expect(report).toMatch(/^Verified.*\n +pixels:.*\n +weights:.*\n +answers: +3 requests agree/m);
});

test('a detector that finds nothing is compared again with a lower threshold', async () => {
  const { report } = await exported(source('detector'));
  expect(report).toMatch(/4 answers agreed with "threshold: 0\.[0-4]\d*" too/);
});

test('a generator is compared over many steps, and the report says that it will sample', async () => {
  const { report } = await exported(source('generator'));
  expect(Number(/(\d+) cached steps/.exec(report)[1])).toBeGreaterThan(80);
  expect(report).toMatch(
    /compared greedily and with 3 beams\.\n.*The served model samples by default/,
  );
});

test("a model's own search is compared, under its task's prefix and lengths", async () => {
  const summarization = { prefix: 'in a day: ', num_beams: 5, min_length: 14, length_penalty: 2 };
  const checkpoint = changed('rewriter', 'config.json', {
    task_specific_params: { summarization },
  });
  const { dir, report } = await exported(checkpoint, '--task', 'summarization');
  expect(report).toMatch(/^Verified against the summarization pipeline/m);
  expect(report).toContain('compared greedily, with 3 beams, and with 5 beams.');
  expect(report).not.toContain('Python has no answer');
  await pack([dir], { cwd: folderWith() });
});

test("the beams of a source's own config are Python's too", async () => {
  const checkpoint = folderWith({
    '.': { copy: source('rewriter') },
    'model-config.yaml': 'handler:\n  num_beams: 2\n  prefix: "who: "\n',
  });
  const { report } = await exported(checkpoint);
  expect(report).toContain('compared greedily, with 2 beams, and with 3 beams.');
});

test('another setting that is not implemented is refused by name, unless --no-verify is given', async () => {
  const checkpoint = changed('generator', 'generation_config.json', { guidance_scale: 2 });
  await expect(exported(checkpoint)).rejects.toThrow(/guidance_scale .* is not implemented/);

  const { dir, report } = await exported(checkpoint, '--no-verify');
  expect(report).toMatch(/^Unverified\n.*--no-verify.*\n.*guidance_scale/m);
  const { stdout } = await cli(['check', await pack([dir], { cwd: folderWith() })]);
  expect(stdout).toMatch(/^Unverified$/m);
});

test("a hub model's own ONNX weights are proved against its checkpoint", async () => {
  // That is this checkpoint's graph, but as int8.
  const graph = { copy: fixture('released/verification-1/model.onnx') };
  const files = filesIn(
    folderWith({ '.': { copy: source('classifier') }, 'onnx/model.onnx': graph }),
  );
  const { env } = await mockHub({ 'org/name': files });
  Object.assign(env, KEPT_CACHE);
  const { stderr } = await cli(['export', 'org/name', '--out', 'out'], { cwd: folderWith(), env });
  expect(stderr).toMatch(
    /differs from the text-classification pipeline .*, at this stage: weights\n/,
  );
});

test('Python refuses a hub model with no tokenizer before its weights are fetched', async () => {
  const { 'config.json': config } = filesIn(source('classifier'));
  const hub = await mockHub({ 'org/name': { 'config.json': config, 'model.safetensors': '' } });
  const env = { ...hub.env, ...KEPT_CACHE };
  const { stderr } = await cli(['export', 'org/name', '--out', 'out'], { cwd: folderWith(), env });
  expect(stderr).toMatch(/^error: The export failed: A text model needs its tokenizer/m);
  expect(hub.fetched).toEqual(['config.json']);
});

test('TorchScript is compared on several shapes through a worker', async () => {
  const { report } = await exported(source('module/script.pt'), '--input-shape', '1,8:int64');
  expect(report).toMatch(/^Verified against the model itself/m);
  expect(report).toContain('were given [1, 8]; [2, 8]; [3, 5].');
});

test('a model whose trace holds for one shape alone is refused', async () => {
  const out = join(folderWith(), 'out');
  const flags = ['--model-file', source('module/branching.py'), '--input-shape', '1,8:int64'];
  const { code, stderr } = await cli(
    ['export', source('module/weights.pth'), ...flags, '--out', out],
    { env: KEPT_CACHE },
  );
  expect(stderr).toMatch(/at this stage: weights\n.*\n +\[3, 5]: .* is off by [^\n]*\nNo model/);
  expect([code, existsSync(out)]).toEqual([1, false]);
});
