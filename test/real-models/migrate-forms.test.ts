// Further ways in which handlers are written, and in which they fail. migrate uses its own Python here.

import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { cli } from '../support/command.js';
import { migrate, projectTest, storeOf } from '../support/migrating.js';
import { PYTHON } from '../support/torchserve.js';

const MOVED = [
  'by_hand',
  'catching',
  'chat',
  'options',
  'detector',
  'embedding',
  'piped',
  'rows',
  'segmenter',
  'words',
];
const OWN_LOGIC = {
  early: 'shortcut',
  keyword: 'postprocess',
  tidying: 'preprocess',
  clipping: 'preprocess',
};
const FAILING = {
  dying: /does not answer .*0\.json: its process stopped with code 3/,
  hanging: /does not answer .*0\.json: no answer came within its --timeout of 20 s/,
  spectral: /Spectral cannot be exported to ONNX.*linalg_eigvalsh/,
};
let cwd, models;

beforeAll(async () => {
  cwd = await storeOf(...MOVED, 'sampling', ...Object.keys({ ...OWN_LOGIC, ...FAILING }));
  const { stdout } = await migrate(cwd, 'store', '--timeout', '20', '--json');
  models = Object.fromEntries(JSON.parse(stdout).models.map((model) => [model.name, model]));
});

test.each(MOVED)('%s is migrated, and agrees on requests that were no samples', async (name) => {
  expect(models[name]).toMatchObject({ status: 'migrated', reason: null, stages: [] });
  const sides = [`store/${name}.mar`, `out/${name}.mar`];
  const { stdout } = await cli(
    ['compare', ...sides, `unseen/${name}`, '--python', PYTHON, '--json'],
    { cwd },
  );
  expect(JSON.parse(stdout)).toMatchObject({
    agrees: true,
    bothFailed: 0,
    notes: [expect.stringContaining('Neither side')],
  });
});

test('the report says what is lost, and how a handler that samples was proved', () => {
  expect(models.piped.lost).toContain('Its metric Texts is not recorded.');
  expect(models.catching.lost.join()).toMatch(/caught an exception now gets 400: .*1,200 words/);
  expect(models.chat.lost.join()).toMatch(/now refused with 400: .*a list of texts/);
  expect(models.embedding.lost.join()).not.toContain('fails with 422');
  expect(models.sampling).toMatchObject({
    status: 'migrated',
    notes: [expect.stringContaining('sampling turned off')],
  });
});

test.each(Object.entries(OWN_LOGIC))(
  "%s's logic, which no sample shows, leaves its %s to port",
  (name, stage) => {
    expect(models[name]).toMatchObject({ status: 'unfinished', stages: [{ stage }] });
    expect(existsSync(join(cwd, `out/${name}.mar`))).toBe(false);
  },
);

test.each(Object.entries(FAILING))('%s stays on Python, with the cause', (name, reason) => {
  expect(models[name]).toMatchObject({ status: 'failed', reason: expect.stringMatching(reason) });
  expect(existsSync(join(cwd, 'out', name))).toBe(false);
});

test('a word at which a generated text is cut is carried over, although no sample leads to it', () => {
  expect(readFileSync(join(cwd, 'out/chat/handler.ts'), 'utf8')).toContain(
    ".split('Human:')[0].trim()",
  );
});

test('the test of a shortcut passes only once it answers what Python does without the model', async () => {
  const [dir, file] = [join(cwd, 'out/early'), join(cwd, 'out/early/handler.ts')];
  const unported = readFileSync(file, 'utf8');
  const portedAs = (code) => {
    writeFileSync(file, unported.replace("throw new Error('shortcut is not ported yet');", code));
    return projectTest(dir);
  };
  expect(await portedAs('return undefined;')).toMatchObject({ passes: false });
  expect(
    await portedAs("return asText(fieldOf(body, 'text')).length < 3 ? 'too short' : undefined;"),
  ).toMatchObject({ passes: true });
});
