// Bundles the package into dist/.

import { readFileSync, rmSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));
const { dependencies } = JSON.parse(readFileSync('package.json', 'utf8'));

const common = {
  bundle: true,
  platform: 'node',
  target: 'node20',
  // Every worker reads YAML at start-up, and a standalone archive has no other copy of the parser.
  external: Object.keys(dependencies).filter((name) => name !== 'js-yaml'),
  loader: { '.py': 'text' },
  logLevel: 'warning',
};

rmSync('dist', { recursive: true, force: true });

// The tools and the exports share their chunks, so that a test and the handler that it loads use
// the same classes.
await build({
  ...common,
  entryPoints: {
    'torchserve-node': 'src/cli/bin.ts',
    'start-helper': 'src/torchserve/helper.ts',
    index: 'src/index.ts',
    onnx: 'src/onnx/index.ts',
    text: 'src/text/index.ts',
    vision: 'src/vision/index.ts',
    testing: 'src/testing/index.ts',
    protocol: 'protocol/index.ts',
  },
  outdir: 'dist',
  splitting: true,
  format: 'esm',
});

// The worker is one file, whose lazy modules still run only when they are imported. It is CommonJS
// because importing one of Node's modules loads all of its lazy parts, and requiring it does not.
await build({
  ...common,
  entryPoints: ['src/worker/main.ts'],
  outfile: 'dist/worker.cjs',
  format: 'cjs',
  define: { 'import.meta.url': 'workerUrl' },
  banner: { js: `'use strict'; const workerUrl = require('node:url').pathToFileURL(__filename).href;` },
});
