// A project that `init` wrote from a checkout, with a real `npm install`.

import {
  existsSync,
  readFileSync,
  renameSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { globSync } from 'tinyglobby';
import { beforeAll, describe, expect, test } from 'vitest';
import { cli, outputOf, pack, postJson, run, startDev } from '../support/command.js';
import { fixture, folderWith, ROOT } from '../support/files.js';

/** A user's shell has nothing that npm or CI set for this run. */
const env = Object.fromEntries(
  Object.keys(process.env)
    .filter((name) =>
      /^(ONNXRUNTIME_|npm_(config_(local_prefix|onnx|allow)|package_|command))/.test(name),
    )
    .map((name) => [name, undefined]),
);
const npm = (cwd, ...args) => outputOf('npm', args, { cwd, env });

/** A copy of this checkout as `npm start` leaves it: built, but without its types. */
async function builtCheckout() {
  const names =
    'deploy handlers protocol scripts src package.json tsconfig.json tsconfig.build.json';
  const dir = folderWith(
    Object.fromEntries(names.split(' ').map((name) => [name, { copy: join(ROOT, name) }])),
  );
  symlinkSync(join(ROOT, 'node_modules'), join(dir, 'node_modules'));
  await outputOf(process.execPath, ['scripts/build.js'], { cwd: dir });
  return dir;
}

const stateOf = (dir) =>
  globSync('**', { cwd: dir, dot: true, ignore: ['node_modules'], followSymbolicLinks: false })
    .sort()
    .map((name) => `${name} ${statSync(join(dir, name)).ctimeMs}`);

const HANDLER = `import { softmax, Tensor as TransformersTensor } from '@huggingface/transformers';
import { InferenceSession, Tensor } from 'onnxruntime-node';
import sharp from 'sharp';
import { Tokenizer } from 'tokenizers';
import { defineHandler } from 'torchserve-node';
import { z } from 'zod';

export async function useAll(width: number) {
  const session = await InferenceSession.create(\`\${import.meta.dirname}/affine.onnx\`);
  const input = new Tensor('float32', [1, 1], [1, 2]);
  const [output] = Object.values(await session.run({ [session.inputNames[0]]: input }));
  const blank = sharp({ create: { width, height: 2, channels: 3, background: 'red' } });
  const tokenizer = Tokenizer.fromFile(\`\${import.meta.dirname}/tokenizer.json\`);
  return {
    affine: [...(output.data as Float32Array)],
    bytes: (await blank.raw().toBuffer()).length,
    first: (await tokenizer.encode('hello')).getTokens()[0],
    halves: softmax([3, 3]),
    // Transformers.js computes this in ONNX Runtime, in the same process.
    square: (await square(new TransformersTensor('float32', [3], [1, 1]))).tolist(),
  };
}

const square = async (x: TransformersTensor) =>
  (await import('@huggingface/transformers')).matmul(x, x);

export const handle = defineHandler({
  input: z.object({ width: z.number() }),
  inference: (inputs) => Promise.all(inputs.map(({ width }) => useAll(width))),
});
`;
const ANSWER = { affine: [4, 6], bytes: 30, first: '[CLS]', halves: [0.5, 0.5], square: [[9]] };
const TEST = `import { loadModel } from 'torchserve-node/testing';
import { expect, test } from 'vitest';
import { useAll } from './handler.js';

test('directly', async () => expect(await useAll(5)).toEqual(${JSON.stringify(ANSWER)}), 60_000);
test('through loadModel', async () => {
  const model = await loadModel(import.meta.dirname);
  expect((await model.predict({ width: 5 })).json()).toEqual(${JSON.stringify(ANSWER)});
}, 60_000);

// @ts-expect-error The types are real, and not \`any\`.
export const wrong = async (): Promise<string> => (await useAll(5)).bytes;
`;

describe('a new project, moved to another folder', () => {
  const project = join(folderWith(), 'moved');
  let checkout, before;

  beforeAll(async () => {
    checkout = await builtCheckout();
    before = stateOf(checkout);
    const first = join(folderWith(), 'new');
    await outputOf(process.execPath, [join(checkout, 'dist/torchserve-node.js'), 'init', first]);
    renameSync(first, project);
    await npm(project, 'install');
    const files = {
      'handler.ts': HANDLER,
      'handler.test.ts': TEST,
      'sample.json': '{"width": 5}',
      'affine.onnx': readFileSync(fixture('models/affine/model.onnx')),
      'tokenizer.json': readFileSync(fixture('models/encoder/tokenizer.json')),
    };
    for (const [name, content] of Object.entries(files))
      writeFileSync(join(project, name), content);
  });

  test('its install changes nothing in the checkout, and names no path of it', () => {
    expect(stateOf(checkout)).toEqual(before);
    for (const name of ['package.json', 'package-lock.json'])
      expect(readFileSync(join(project, name), 'utf8')).not.toMatch(/file:[./]/);
  });

  test('it has one ONNX Runtime', () => {
    expect(globSync('**/onnxruntime-node/package.json', { cwd: project })).toHaveLength(1);
  });

  test('zod and the lent libraries type-check, and run in its tests', async () => {
    const { code, stdout, stderr } = await run('npm', ['test'], { cwd: project, env });
    expect(code, stdout + stderr).toBe(0);
    expect(stdout).toContain('2 passed');
  });

  test('they run in dev', async () => {
    const { url, stop } = await startDev([project]);
    expect(await (await postJson(`${url}/predictions/moved`, { width: 5 })).json()).toEqual(ANSWER);
    await stop();
  });

  test('they run once packed', async () => {
    const archive = await pack([project, '--export-path', folderWith()]);
    const { stdout } = await cli(['predict', archive, join(project, 'sample.json')]);
    expect(JSON.parse(stdout)).toEqual(ANSWER);
  });
});

test('a project that links to a checkout builds it only if it has no types', async () => {
  const checkout = await builtCheckout();
  const install = () => {
    const devDependencies = { 'torchserve-node': `file:${checkout}` };
    return npm(folderWith({ 'package.json': JSON.stringify({ devDependencies }) }), 'install');
  };
  const entry = join(checkout, 'dist/torchserve-node.js');
  let wasMissing = false;
  const watch = setInterval(() => (wasMissing ||= !existsSync(entry)), 5);
  await install().finally(() => clearInterval(watch));
  expect(wasMissing).toBe(false);
  expect(existsSync(join(checkout, 'dist/types/src/public/index.d.ts'))).toBe(true);

  // npm sets the mode of a linked command, and nothing else.
  const others = () => stateOf(checkout).filter((line) => !line.includes('torchserve-node.js'));
  const before = others();
  await install();
  expect(others()).toEqual(before);
});
