import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { folderWith } from '../support/files.js';
import { largestDifference } from '../support/numbers.js';
import { exported, script } from '../support/real-models.js';
import { json, rest, serve } from '../support/worker.js';

const inputs = ['a', 'The cat sat on the mat.'];
const home = folderWith();
let vectors;
beforeAll(async () => {
  vectors = await script('sentence_checkpoints.py', home, ...inputs);
});

test.each([
  ['flat', '2_Dense/pytorch_model.bin'],
  ['nested', '0_Transformer/config.json'],
  ['newer', '2_Dense/config.json'],
])("the export of a %s checkpoint with %s gives Python's vectors", async (form, file) => {
  expect(existsSync(join(home, form, file))).toBe(true);
  const { dir } = await exported(join(home, form));
  const own = json(await (await serve(dir)).one(rest({ inputs })));
  expect(largestDifference(own.flat(), vectors[form].flat())).toBeLessThan(1e-4);
});

test("a cross-encoder gives sentence-transformers' raw scores", async () => {
  const id = 'cross-encoder/ms-marco-MiniLM-L6-v2';
  const pairs = [
    ['When does the ferry leave?', 'The ferry leaves at dawn.'],
    ['When does the ferry leave?', 'Bread is made of flour.'],
  ];
  const worker = await serve((await exported(id)).dir);
  const answers = json(await worker.one(rest({ inputs: pairs })));
  const scores = await script('cross_encoder.py', id, JSON.stringify(pairs));
  expect(answers.flatMap(Object.values)).toEqual(scores.map((score) => expect.closeTo(score, 3)));
});
