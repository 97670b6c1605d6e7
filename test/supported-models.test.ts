// The sweep itself needs Python, and is in real-models/sweep. This holds the docs to its results.

import { expect, test } from 'vitest';
import { TASK_NAMES } from '../src/tools/export/tasks.js';
import { MODELS, pageTables, readResults, tablesOf } from './real-models/sweep/table.js';

const results = readResults();
const agreeing = MODELS.filter(({ name }) => results[name] === 'agrees');
const distinct = (models, key) => [...new Set(models.map((model) => model[key]))].sort();

test('each model of the sweep has a result, and the docs show just those', () => {
  expect(Object.keys(results)).toEqual(MODELS.map(({ name }) => name));
  expect(pageTables()).toBe(tablesOf(results));
});

test('the sweep has at least 40 architectures, of which at least 32 agree', () => {
  expect(distinct(MODELS, 'type').length).toBeGreaterThanOrEqual(40);
  expect(distinct(agreeing, 'type').length).toBeGreaterThanOrEqual(32);
});

test("CI's part has a model that agrees for every task", () => {
  const inCi = agreeing.filter(({ ci }) => ci);
  expect(distinct(inCi, 'task')).toEqual(TASK_NAMES);
});
