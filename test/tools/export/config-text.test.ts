import { expect, test } from 'vitest';
import { configText } from '../../../src/tools/export/carry-over.js';
import { withoutKey, withValues } from '../../../src/tools/export/config-text.js';
import { parseYamlMapping } from '../../../src/formats/values/yaml.js';

const USUAL = { batchSize: 8, maxBatchDelay: 5 };
const carried = (text) => configText(USUAL, { text, values: parseYamlMapping(text) });

test('a config keeps its text, and gains only what it leaves open', () => {
  const text = '# Tuned.\nminWorkers: 4 # Peak load\nbatchSize: 2\nhandler:\n  topk: 3\n';
  expect(carried(text)).toBe(`${text}\n# Added by export.\nmaxBatchDelay: 5\n`);
});

test.each(['{"batchSize": 2}', 'batchSize: 2\n...\n', '  batchSize: 2'])(
  'the values of %j are kept, though nothing can be appended to it',
  (text) => {
    expect(parseYamlMapping(carried(text))).toEqual({
      batchSize: 2,
      maxBatchDelay: 5,
      minWorkers: 1,
      maxWorkers: 1,
    });
  },
);

test('what would start torchrun becomes a comment', () => {
  const text = carried('parallelType: tp\ntorchrun:\n  nproc-per-node: 4\nmaxWorkers: 2\n');
  expect(text).toContain('# parallelType: tp\n# torchrun:\n#   nproc-per-node: 4\n');
  expect(parseYamlMapping(text)).toEqual({ maxWorkers: 2, ...USUAL });
});

test.each([
  [
    'labels: 1\nhandler:\n  # Ours.\n  labels:\n  - a\n  - b\n  topk: 3\n',
    'labels: 1\nhandler:\n  # Ours.\n  # labels:\n  # - a\n  # - b\n  topk: 3\n',
  ],
  ['handler:\n  labels: a\n', 'handler:\n  # labels: a\n'],
  ['handler: {labels: a, topk: 3}', 'handler:\n  topk: 3\n# handler:\n#   labels: a\n'],
])('a handler key of %j becomes a comment', (text, expected) => {
  expect(withoutKey(text, 'labels', 'handler')).toBe(expected);
});

test.each([
  ['', 'batchSize: 8\nnode:\n  threads: 2\n'],
  [
    'batchSize: 1 # Low\nnode:\n    spin: true',
    'batchSize: 8 # Low\nnode:\n    threads: 2\n    spin: true\n',
  ],
  ['node:\n  threads: 9 # All\n', 'node:\n  threads: 2 # All\nbatchSize: 8\n'],
  [
    'handler:\n  threads: 9\nnode:\n  threads: 9\n',
    'handler:\n  threads: 9\nnode:\n  threads: 2\nbatchSize: 8\n',
  ],
  ['{"node": {"spin": true}}', 'node:\n  threads: 2\n  spin: true\nbatchSize: 8\n'],
])('values are set in %j', (text, expected) => {
  expect(withValues(withValues(text, { batchSize: 8 }), { threads: 2 }, 'node')).toBe(expected);
});
