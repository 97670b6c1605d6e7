// What `optimize` refuses before it needs Python.

import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { cli } from '../../support/command.js';
import { fixture, folderWith, modelDir } from '../../support/files.js';

const lines = (count, body) =>
  Array.from({ length: count }, (_, at) => JSON.stringify(body(at))).join('\n');

test.each([
  [['pictures'], 1, /needs at least 64 different pictures.*and has 0/],
  [['pictures', '--samples', 'same.jsonl'], 1, /at least 64 different pictures.*and has 1\./],
  [['tensors'], 1, /built in for base_handler.*64 different requests/],
  [
    ['tensors', '--samples', 'wrong.jsonl'],
    1,
    /The original refuses 48 of the 48 samples, such as wrong.jsonl:2 \(400/,
  ],
  [['tensors', '--samples', 'absent'], 1, /There is no sample file or folder absent/],
  [['python'], 1, /has a Python handler/],
  [['tensors', '--out', 'tensors'], 1, /tensors is not an empty folder/],
  [['tensors', '--out', 'same.jsonl'], 1, /same.jsonl is not an empty folder/],
  [['tensors', '--min-agreement', '99'], 2, /from 0 to 1/],
  [['tensors', '--min-agreement', '0,99'], 2, /from 0 to 1/],
])('optimize %j is refused, and nothing is written', async (args, code, message) => {
  const cwd = folderWith({
    pictures: { copy: modelDir({ from: 'classifier', handler: 'image_classifier' }) },
    tensors: { copy: modelDir({ from: 'affine', handler: 'base_handler' }) },
    python: {
      copy: modelDir({
        handler: 'probe.py',
        files: { 'probe.py': { copy: fixture('handlers/probe.py') } },
      }),
    },
    'same.jsonl': lines(100, () => 'a'),
    'wrong.jsonl': lines(64, (at) => ({ unknown: at })),
  });
  const before = readdirSync(cwd, { recursive: true });
  const outcome = await cli(['optimize', '--out', 'out', ...args], { cwd });
  expect(outcome).toMatchObject({ code, stderr: expect.stringMatching(message) });
  expect(readdirSync(cwd, { recursive: true })).toEqual(before);
});
