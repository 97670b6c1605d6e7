// Bundles the package into dist/. With --types it writes the declarations too, which takes longer.

import { execFileSync } from 'node:child_process';
import { cpSync, readFileSync, rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { buildWorker } from './build-worker.js';
import { buildXGrammar, XGRAMMAR } from './build-xgrammar.js';
import { nextFolder, replaceDist } from './replace-dist.js';
import { writeLicences } from './write-licences.js';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));
const { dependencies } = JSON.parse(readFileSync('package.json', 'utf8'));

// These start from the worker's bytecode, and a standalone archive has no other copy of them.
const IN_EVERY_WORKER = ['js-yaml', 'onnxruntime-common', 'pino', 'uuid'];
// Each of these runs only once a request or a config calls for it.
const BUNDLED = [
  ...IN_EVERY_WORKER,
  'fast-bmp',
  'leven',
  '@audio/resample-polyphase',
  '@huggingface/jinja',
  'ajv',
];

const common = {
  bundle: true,
  platform: 'node',
  target: 'node20',
  external: Object.keys(dependencies).filter((name) => !BUNDLED.includes(name)),
  loader: { '.py': 'text', '.opus': 'base64' },
  logLevel: 'warning',
};

// Workers may be running from dist/, so nothing there changes until the whole build has succeeded.
const next = nextFolder('dist');
process.once('exit', () => rmSync(next, { recursive: true, force: true }));
for (const file of ['log4j2.xml', 'metrics.yaml'])
  cpSync(`deploy/${file}`, `${next}/frontend/${file}`);
buildXGrammar(`${next}/xgrammar.cjs`);

// The tools and the exports share their chunks, so that a test and the handler that it loads use
// the same classes.
const { metafile } = await build({
  ...common,
  entryPoints: {
    'torchserve-node': 'src/cli/bin.ts',
    'start-helper': 'src/tools/start/helper.ts',
    'proof-tap': 'src/tools/export/proof/tap.ts',
    'calibration-tap': 'src/tools/optimize/tap.ts',
    index: 'src/public/index.ts',
    onnx: 'src/public/onnx.ts',
    text: 'src/public/text.ts',
    vision: 'src/public/vision.ts',
    audio: 'src/public/audio.ts',
    handlers: 'handlers/classes/index.ts',
    testing: 'src/tools/testing/index.ts',
    protocol: 'protocol/index.ts',
  },
  outdir: next,
  splitting: true,
  format: 'esm',
  metafile: true,
});

const inWorker = await buildWorker(common, next);
writeLicences([XGRAMMAR, ...Object.keys(metafile.inputs), ...inWorker], `${next}/LICENSES.txt`);

if (process.argv.includes('--types')) {
  const tsc = createRequire(import.meta.url).resolve('typescript/bin/tsc');
  execFileSync(process.execPath, [tsc, '-p', 'tsconfig.build.json', '--outDir', `${next}/types`], {
    stdio: ['ignore', 2, 2],
  });
}
replaceDist(next, 'dist');
