import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { outputOf } from '../support/command.js';
import { CLI, folderWith } from '../support/files.js';
import { answerIn, answerUnder, runWithTorchServe, shellBlock } from '../support/readme.js';
import { frontendFolder, KEPT_CACHE, PYTHON_BIN } from '../support/torchserve.js';

const GUIDE = 'docs/guides/first-model.md';
const [cwd, bin] = [folderWith(), folderWith()];
symlinkSync(CLI, join(bin, 'torchserve-node'));
const env = { ...KEPT_CACHE, PATH: `${bin}:${PYTHON_BIN}:${process.env.PATH}` };

test("the README's way from an empty folder to an answer works, and so does the guide's", async () => {
  const steps = shellBlock('torchserve-node export');
  const script = shellBlock('pip install torchserve') + steps;
  const output = await runWithTorchServe(script, await frontendFolder(), { cwd, env });
  expect(answerIn(output)).toEqual(answerUnder('torchserve-node export'));

  // The guide takes the same steps one at a time, with one more between them.
  const guided = ['node export', 'node pack', '--start'].map((text) => shellBlock(text, GUIDE));
  expect(guided.join('')).toBe(steps);
  const predicted = await outputOf('sh', ['-ec', shellBlock('predict mood', GUIDE)], { cwd, env });
  expect(JSON.parse(predicted)).toEqual(answerUnder('predict mood', GUIDE));
});
