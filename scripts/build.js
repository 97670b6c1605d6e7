// Bundles the package into dist/.

import { cpSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { setFlagsFromString } from 'node:v8';
import { Script } from 'node:vm';
import { build } from 'esbuild';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));
const { dependencies } = JSON.parse(readFileSync('package.json', 'utf8'));

// These start from the worker's bytecode, and a standalone archive has no other copy of them.
const IN_EVERY_WORKER = ['js-yaml', 'pino', 'uuid'];

const common = {
  bundle: true,
  platform: 'node',
  target: 'node20',
  external: Object.keys(dependencies).filter((name) => !IN_EVERY_WORKER.includes(name)),
  loader: { '.py': 'text' },
  logLevel: 'warning',
};

rmSync('dist', { recursive: true, force: true });
cpSync('deploy/log4j2.xml', 'dist/frontend/log4j2.xml');

// The tools and the exports share their chunks, so that a test and the handler that it loads use
// the same classes.
await build({
  ...common,
  entryPoints: {
    'torchserve-node': 'src/cli/bin.ts',
    'start-helper': 'src/tools/start/helper.ts',
    index: 'src/public/index.ts',
    onnx: 'src/public/onnx.ts',
    text: 'src/public/text.ts',
    vision: 'src/public/vision.ts',
    testing: 'src/tools/testing/index.ts',
    protocol: 'protocol/index.ts',
  },
  outdir: 'dist',
  splitting: true,
  format: 'esm',
});

// The worker is one function, which src/cli/load-worker.ts calls. Its lazy modules still run only
// when they are imported.
const WORKER = 'dist/worker.js';
await build({
  ...common,
  entryPoints: ['src/worker/main.ts'],
  outfile: WORKER,
  format: 'cjs',
  define: { 'import.meta.url': 'workerUrl' },
  banner: { js: `(function (module, require, workerUrl, importModule) { 'use strict';` },
  footer: { js: '})' },
});

// V8 compiles a function when it is first called, so it has to be told to do all of them now. It
// refuses a cache that was written under other flags, so the flag is set back before that.
setFlagsFromString('--no-lazy');
const script = new Script(readFileSync(WORKER, 'utf8'), { filename: `torchserve-node/${WORKER}` });
setFlagsFromString('--lazy');
writeFileSync(`dist/worker-${process.version}-${process.arch}.cache`, script.createCachedData());
