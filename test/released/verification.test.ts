// `verification.json`, as an export wrote it.

import { appendFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { cli, pack } from '../support/command.js';
import { fixture, folderWith } from '../support/files.js';
import { addVersion } from '../support/versions.js';

const MODEL = fixture('released/verification-1');
const SHOWN =
  /verified against the text-classification pipeline of Transformers 4.57.6\n +tokenizer: the tokens are the same\n.*12 requests agree.*As int8/s;
const copyWith = (files) => folderWith({ '.': { copy: MODEL }, ...files });

test('check shows a record of format 1, also from an archive and from a split, zipped bundle', async () => {
  const archive = await pack([MODEL, '--model-name', 'renamed'], { cwd: folderWith() });
  for (const model of [archive, await addVersion(MODEL, folderWith(), ['--remote', '--zip'])]) {
    const { code, stdout, stderr } = await cli(['check', model]);
    expect(stdout).toMatch(SHOWN);
    expect([code, /warning/.test(stderr)]).toEqual([0, false]);
  }
});

test('the batch size and the number of workers are no part of it', async () => {
  const dir = copyWith({ 'model-config.yaml': 'batchSize: 2\nminWorkers: 2\nmaxWorkers: 2\n' });
  expect((await cli(['check', dir])).stdout).toMatch(SHOWN);
});

test('check names what has changed since, and no longer calls the model verified', async () => {
  const dir = copyWith({ 'index_to_name.json': '{"0": "a", "1": "b", "2": "c"}' });
  appendFileSync(join(dir, 'tokenizer.json'), '\n');
  appendFileSync(join(dir, 'model-config.yaml'), 'handler:\n  top_k: 1\n');
  const { code, stdout, stderr } = await cli(['check', dir]);
  expect(stderr).toContain(
    'have changed: the "handler:" settings, index_to_name.json, tokenizer.json\n',
  );
  expect([code, /^Unverified$/m.test(stdout), SHOWN.test(stdout)]).toEqual([0, true, false]);
});

test('another handler was not verified', async () => {
  const { stderr } = await cli(['check', MODEL, '--handler', 'base_handler']);
  expect(stderr).toContain('have changed: the handler\n');
});

test.each([
  [{ format: 2 }, 'was written by a later release'],
  [{ files: 3 }, 'is not as export writes it'],
])('a record with %j is a warning', async (change, message) => {
  const record = JSON.parse(readFileSync(join(MODEL, 'verification.json'), 'utf8'));
  const dir = copyWith({ 'verification.json': JSON.stringify({ ...record, ...change }) });
  expect(await cli(['check', dir])).toMatchObject({
    code: 0,
    stderr: expect.stringContaining(message),
  });
});
