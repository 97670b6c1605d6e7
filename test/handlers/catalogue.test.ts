import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { TASKS } from '../../handlers/catalogue.js';
import { fittingTask } from '../../src/tools/models/fitting-task.js';
import { fixture, ROOT } from '../support/files.js';

test('each handler file has one record, which loads it', async () => {
  const files = readdirSync(join(ROOT, 'handlers'))
    .filter((name) => name.endsWith('.ts') && !['catalogue.ts', 'task.ts'].includes(name))
    .sort();
  const fileOf = ({ handler }) => `${handler.replaceAll('_', '-')}.ts`;
  expect(TASKS.map(fileOf).sort()).toEqual(files);
  for (const task of TASKS) {
    const { handle } = await import(join(ROOT, 'handlers', fileOf(task)));
    expect((await task.load()).handle).toBe(handle);
  }
});

test.each([
  ['affine', 'base_handler'],
  ['classifier', 'image_classifier'],
  ['encoder', 'feature_extraction'],
  ['fill-mask', 'fill_mask'],
  ['generator', 'text_generation'],
  ['question-answering', 'question_answering'],
  ['text-classification', 'text_classifier'],
  ['token-classification', 'token_classification'],
])('the graph %s is recognised as for %s', (model, handler) => {
  const [graph, config] = ['model.onnx', 'config.json'].map((name) =>
    fixture(`models/${model}/${name}`),
  );
  expect(fittingTask(graph, config).handler).toBe(handler);
});
