import { existsSync, renameSync, rmSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { readJsonObject } from '../../formats/values/json-file.js';
import { LENT_LIBRARIES } from '../../worker/handler-code/host.js';
import { Contents } from '../models/archive/contents.js';
import { scratchFolder } from '../models/archive/scratch.js';
import { shellQuote } from '../models/curl-line.js';
import { usableName } from '../models/plan.js';
import { makeFolder } from '../../formats/files/make-folder.js';
import { packOwnPackage } from './own-package.js';

const HANDLER = `import { defineHandler, invalidInput } from 'torchserve-node';

export const handle = defineHandler({
  // Runs once. For an ONNX file beside this one, return openModel(context) from 'torchserve-node/onnx'.
  initialize: () => ({ separator: /\\s+/ }),

  // Runs for each request. A throw here fails that request alone.
  prepare(input): string {
    const text = (input as { text?: unknown } | null)?.text;
    return typeof text === 'string' ? text : invalidInput('send JSON as {"text": "..."}');
  },

  // Runs for each batch, on the valid requests together.
  inference: (texts, { separator }) => texts.map((text) => text.split(separator).filter(Boolean)),

  // Runs for each request, and gives its response.
  respond: (words) => ({ words: words.length }),
});
`;

const TEST = `import { loadModel } from 'torchserve-node/testing';
import { expect, test } from 'vitest';

const model = await loadModel(import.meta.dirname);

test('it counts words', async () => {
  const response = await model.predict({ text: 'one two three' });
  expect(response.json()).toEqual({ words: 3 });
});

test('a bad request fails alone', async () => {
  const responses = await model.batch([{ text: 'fine' }, { text: 7 }]);
  expect(responses.map(({ status }) => status)).toEqual([200, 400]);
});
`;

// npm 10 knows no allowScripts, and npm 11 warns of ONNX Runtime's own setting at every command.
const NPMRC = `# No package here needs its install script, and ONNX Runtime's would download CUDA libraries.
# If you add one that does, run: npm rebuild --ignore-scripts=false <package>
ignore-scripts=true
`;

const COMPILER_OPTIONS = {
  target: 'ES2023',
  module: 'NodeNext',
  types: ['node'],
  strict: true,
  noEmit: true,
  skipLibCheck: true,
};

const json = (value: object): string => `${JSON.stringify(value, null, 2)}\n`;

/** What any handler's project needs to be type-checked and tested, and where it expects this package. */
export function scaffoldingOf(
  dir: string,
  packageRoot: string,
): { tarball: string; files: Record<string, string> } {
  const own = readJsonObject(join(packageRoot, 'package.json'));
  const tarball = `vendor/torchserve-node-${String(own.version)}.tgz`;
  const files = {
    'tsconfig.json': json({ compilerOptions: COMPILER_OPTIONS }),
    '.gitignore': 'node_modules/\nlogs/\nkey_file.json\n*.mar\n',
    '.npmrc': NPMRC,
    'package.json': json(packageOf(dir, tarball, own.dependencies as Record<string, string>)),
  };
  return { tarball, files };
}

/** Writes the project, and returns what to do next. It holds a copy of the package that wrote it. */
export async function writeProject(dir: string, packageRoot: string): Promise<string> {
  const { tarball, files: scaffolding } = scaffoldingOf(dir, packageRoot);
  const files = {
    'handler.ts': HANDLER,
    'handler.test.ts': TEST,
    'model-config.yaml': 'batchSize: 8\nmaxBatchDelay: 5 # milliseconds\n',
    'sample.json': json({ text: 'Hello from TypeScript' }),
    ...scaffolding,
  };
  const taken = [...Object.keys(files), tarball].filter((name) => existsSync(join(dir, name)));
  if (taken.length > 0)
    throw new Error(`${dir} already has ${taken.join(', ')}, so nothing was written`);

  makeFolder(dir);
  const contents = new Contents();
  contents.add(tarball, { path: await packOwnPackage(packageRoot) });
  for (const [name, text] of Object.entries(files)) contents.add(name, { text });
  writeAllOrNone(contents, dir);
  return [
    `Wrote ${resolve(dir)}. Next:`,
    `  cd ${shellQuote(dir)}`,
    '  npm install && npm test',
    '  torchserve-node dev . --watch',
  ].join('\n');
}

/** A file that a failure left behind would make the next try refuse the folder. */
function writeAllOrNone(contents: Contents, dir: string): void {
  const stage = scratchFolder(dir, '.writing-');
  const moved: string[] = [];
  try {
    contents.writeFolder(stage, 'copy');
    for (const name of contents.names) {
      makeFolder(dirname(join(dir, name)));
      renameSync(join(stage, name), join(dir, name));
      moved.push(name);
    }
  } catch (cause) {
    for (const name of moved) rmSync(join(dir, name));
    throw new Error(`Nothing was written to ${dir}: ${(cause as Error).message}`, { cause });
  }
}

function packageOf(dir: string, tarball: string, ownVersions: Record<string, string>): object {
  return {
    name: usableName(basename(resolve(dir))).toLowerCase(),
    private: true,
    type: 'module',
    scripts: { test: 'tsc && vitest run' },
    dependencies: { zod: '^4' },
    devDependencies: {
      '@types/node': '^20',
      'torchserve-node': `file:${tarball}`,
      typescript: '~6.0',
      vitest: '^4',
      // The worker lends its own copies. These are for tsc, and for tests that import the handler.
      ...Object.fromEntries(LENT_LIBRARIES.map((name) => [name, ownVersions[name]])),
    },
    // Two versions of ONNX Runtime cannot share a process, whichever packages ask for them.
    overrides: { 'onnxruntime-node': '$onnxruntime-node' },
  };
}
