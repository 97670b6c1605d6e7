// Each stage of a right export is spoiled in turn, from outside. proof.test.ts has the same models whole.

import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { cli } from '../support/command.js';
import { folderWith, ROOT } from '../support/files.js';
import { script } from '../support/real-models.js';
import { KEPT_CACHE } from '../support/torchserve.js';

const sources = folderWith();
const NAMES = ['classifier', 'labeller', 'generator', 'rewriter'];
beforeAll(() => script('tiny_checkpoints.py', sources, ...NAMES));

test.each([
  ['tokenizer', 'classifier', /"accents": from position 1, the worker's input_ids are \[1,/],
  ['pixels', 'labeller', /"a 400x267 photo": values that run from .* differ by up to/],
  ['weights', 'classifier', /on Python's own input, the graph's logits is off by/],
  ['head', 'classifier', /"a short text": at \$\.O, they differ by 0\.1/],
  ['cache', 'generator', /"many steps": the logits of step \d+ are off by/],
  ['search', 'rewriter', /"the model's own search": /, 'head'],
])(
  'export catches a fault in the %s, names its stage alone, and writes nothing',
  async (spoil, model, detail, stage = spoil) => {
    const cwd = folderWith();
    const env = {
      ...KEPT_CACHE,
      SPOIL: spoil,
      PYTHONPATH: join(ROOT, 'test/real-models/spoiled'),
      PYTHONDONTWRITEBYTECODE: '1',
    };
    const { code, stdout, stderr } = await cli(['export', join(sources, model), '--out', 'out'], {
      cwd,
      env,
    });
    expect(stderr).toMatch(
      new RegExp(`differs from the .* pipeline .*, at this stage: ${stage}\n`),
    );
    expect(stderr).toMatch(detail);
    expect([code, stdout, readdirSync(cwd)]).toEqual([1, '', []]);
  },
);
