// What `export` refuses before it needs Python. test/real-models has the exports themselves.

import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { cli } from '../../support/command.js';
import { fixture, folderWith } from '../../support/files.js';

test.each([
  [['absent.pt'], 1, /There is no file or folder absent.pt/],
  [['weights.pt'], 1, /Give an --input-shape/],
  [['onnx/model.onnx'], 1, /is ONNX already/],
  [['notes'], 1, /is not a checkpoint/],
  [['weights.pt', '--out', 'notes'], 1, /notes is not empty/],
  [['weights.pt', '--input-shape', '1,a'], 2, /as in 1,3,224,224/],
  [['weights.pt', '--task', 'dancing'], 2, /one of .*text-classification/],
  [['weights.pt', '--no-verify', '--samples', 'notes'], 2, /cannot be used with/],
  [
    ['weights.pt', '--input-shape', '1,2', '--samples', 'absent'],
    1,
    /no sample file or folder absent/,
  ],
  [['weights.pt', '--zip'], 2, /needs both --project and --name/],
  [['weights.pt', '--name', 'm'], 2, /needs both --project and --name/],
])('%j is refused, and nothing is written', async (args, code, message) => {
  const cwd = folderWith({
    'weights.pt': '',
    'notes/a.txt': '',
    onnx: { copy: fixture('models/affine') },
  });
  expect(await cli(['export', '--out', 'out', ...args], { cwd })).toMatchObject({
    code,
    stderr: expect.stringMatching(message),
  });
  expect(readdirSync(cwd)).toEqual(['notes', 'onnx', 'weights.pt']);
});
