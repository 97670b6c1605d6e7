// Models whose answer shows which of them was served.

import { readFileSync } from 'node:fs';
import { expect } from 'vitest';
import { run } from '../../../support/command.js';
import { CLI, fixture, folderWith } from '../../../support/files.js';

const file = (name) => readFileSync(fixture(`models/${name}`));
const floats = (...values) => Buffer.from(Float32Array.from(values).buffer);

/** y = x @ [[1, 2], [3, 4]], as fixtures/make.py says. */
export const AFFINE = file('affine/model.onnx');
export const ANSWER = [4, 6];

/** The same graph with `factor` times those weights, as external data. */
export const scaled = (factor, folder = 'onnx') => ({
  [`${folder}/model.onnx`]: file('affine-external/model.onnx'),
  [`${folder}/weights.dat`]: floats(factor, 2 * factor, 3 * factor, 4 * factor),
});

/** Sends [1, 1]. @param wrapper A program, with its arguments, that runs the command. */
export async function predict(env, model = 'hf:org/name', wrapper = []) {
  const [program, ...args] = [...wrapper, process.execPath, CLI, 'predict', model, 'in.json'];
  const result = await run(program, args, { cwd: folderWith({ 'in.json': '[1, 1]' }), env });
  return { ...result, y: result.stdout ? JSON.parse(result.stdout).y[0] : undefined };
}

/** Returns what went to stderr. */
export async function expectAnswer(answer, ...args: Parameters<typeof predict>) {
  const { y, stderr } = await predict(...args);
  expect(y, stderr).toEqual(answer);
  return stderr;
}

export async function expectRefusal(message, ...args: Parameters<typeof predict>) {
  const { code, stdout, stderr } = await predict(...args);
  expect(stderr).toMatch(message);
  expect([code, stdout]).toEqual([1, '']);
  return stderr;
}
