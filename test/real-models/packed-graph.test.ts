// The packed graph beyond what its fixtures show: other settings, the way out to Optimum's, and int8.

import { statSync } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { beforeAll, expect, test } from 'vitest';
import { readGeneratorFacts } from '../../src/formats/onnx-file/generator-facts.js';
import { cli } from '../support/command.js';
import { folderWith } from '../support/files.js';
import { staggeredAnswers } from '../support/generation.js';
import { exported, pipeline, script } from '../support/real-models.js';
import { KEPT_CACHE } from '../support/torchserve.js';
import { serve } from '../support/worker.js';

const sources = folderWith();
let outcomes;
beforeAll(async () => {
  outcomes = await script('packed_variants.py', sources);
});

const isPacked = (dir) => readGeneratorFacts(join(dir, 'model.onnx')).packed !== undefined;

test("each setting gives Transformers' logits, or is named as the reason for another graph", () => {
  const others = Object.entries<number>(outcomes).filter(([, difference]) => !(difference < 2e-4));
  expect(Object.fromEntries(others)).toEqual({
    mish: expect.stringContaining('Mish'),
    cross: expect.stringContaining('add_cross_attention'),
    longrope: expect.stringContaining('longrope'),
    'stray window': expect.stringContaining('sliding window'),
    bidirectional: expect.stringContaining('bidirectional'),
  });
});

test("a model that cannot be packed gets Optimum's graph, unless --graph packed insists", async () => {
  const options = { cwd: folderWith(), env: KEPT_CACHE };
  const args = ['export', join(sources, 'mish'), '--out', 'out'];
  expect(await cli([...args, '--graph', 'packed'], options)).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/^error: .*MishActivation.*--graph optimum/m),
  });
  expect(await cli(args, options)).toMatchObject({
    code: 0,
    stderr: expect.stringMatching(/^warning: .*MishActivation.*Optimum's/m),
  });
  expect(isPacked(join(options.cwd, 'out'))).toBe(false);
});

test('--graph optimum gives a graph that triton export takes', async () => {
  const { dir } = await exported(join(sources, 'sequential'), '--graph', 'optimum');
  expect((await cli(['triton', 'export', dir, '--out', folderWith()])).code).toBe(0);
});

test.each([
  ['tied', 'text-generation'],
  ['gated silu', 'text2text-generation'],
])("as int8, the model '%s' is smaller, and mostly picks Python's token", async (name, task) => {
  const source = join(sources, name);
  const { dir } = await exported(source, '--quantize', 'int8');
  expect(isPacked(dir)).toBe(true);
  const before = statSync(`${source}.packed/model.onnx_data`).size;
  // A tied table becomes two, each a quarter of its size.
  expect(statSync(join(dir, 'model.onnx_data')).size).toBeLessThanOrEqual(before / 2);

  const parameters = { do_sample: false, num_beams: 1, max_new_tokens: 1, return_tensors: true };
  // The last is read in several runs, and the head is wanted only in the last of those.
  const prompts = [...'abcdefghi'].map((letter) => `to ${letter}`).concat('a river '.repeat(30));
  const python = await pipeline(
    task,
    source,
    prompts.map((prompt) => [prompt, parameters]),
  );
  const bodies = prompts.map((inputs) => ({ inputs, parameters }));
  const answers = await staggeredAnswers(await serve(dir), bodies, 1);
  const same = answers.filter((answer, at) => isDeepStrictEqual(answer, python[at]));
  expect(same.length).toBeGreaterThan(7);
  expect(readGeneratorFacts(join(dir, 'model.onnx')).scalesByRun).toBe(false);
});
