import { readFileSync } from 'node:fs';
import { posix } from 'node:path';
import { ESLint } from 'eslint';
import { globSync } from 'tinyglobby';
import ts from 'typescript';
import typescript from 'typescript-eslint';
import { expect, test } from 'vitest';
import { LAYERS } from '../eslint.config.js';
import { ROOT } from './support/files.js';

const sources = globSync('{protocol,src,handlers}/**/*.ts', { cwd: ROOT, ignore: '**/*.d.ts' });

test('every source file is in a layer', () => {
  const placed = globSync(LAYERS.flat(), { cwd: ROOT });
  expect(sources.filter((file) => !placed.includes(file))).toEqual([]);
});

test('no import leads back to its file, even if it is only of a type', () => {
  const importsOf = (file) =>
    ts
      .preProcessFile(readFileSync(posix.join(ROOT, file), 'utf8'))
      .importedFiles.map(({ fileName }) => fileName)
      .filter((name) => /^\..*\.js$/.test(name))
      .map((name) => posix.join(posix.dirname(file), name).replace(/js$/, 'ts'));
  const circles = [];
  const done = new Set();
  const visit = (file, trail) => {
    if (trail.includes(file)) circles.push(trail.slice(trail.indexOf(file)));
    if (done.has(file)) return;
    done.add(file);
    for (const next of importsOf(file)) visit(next, [...trail, file]);
  };
  for (const file of sources) visit(file, []);
  expect(circles).toEqual([]);
});

const linter = new ESLint({ cwd: ROOT, overrideConfig: typescript.configs.disableTypeChecked });

test.each([
  ['src/worker/main.ts', `import '../tools/models/plan.js';`, false],
  ['src/worker/main.ts', `await import('../tools/models/plan.js');`, false],
  ['src/worker/main.ts', `export * from '../cli/program.js';`, false],
  ['src/worker/main.ts', `export type P = import('../tools/models/plan.js').ModelPlan;`, false],
  ['src/worker/main.ts', `await import('./load/load.js');`, true],
  ['src/worker/load/load.ts', `import '../main.js';`, false],
  ['src/tools/dev/server.ts', `import '../pack/pack-model.js';`, false],
  ['src/inference/text/tokenizer.ts', `await import('../vision/decode.js');`, false],
  ['src/formats/values/text.ts', `import '../../sdk/handler/errors.js';`, false],
  ['src/formats/values/text.ts', `import 'torchserve-node';`, false],
  ['src/formats/values/text.ts', `await import('torchserve-node');`, false],
  ['src/sdk/handler/errors.ts', `import '../../../protocol/messages.js';`, false],
  ['protocol/encode.ts', `import '../src/formats/values/text.js';`, false],
  ['handlers/fill-mask.ts', `import '../src/sdk/handler/errors.js';`, false],
  ['handlers/fill-mask.ts', `import 'torchserve-node/text';`, true],
])('the linter judges that %s may have %s: %s', async (filePath, code, allowed) => {
  const [{ messages }] = await linter.lintText(code, { filePath });
  const broken = messages.map(({ ruleId }) => /no-restricted/.test(ruleId));
  expect(broken).toEqual(allowed ? [] : [true]);
});
