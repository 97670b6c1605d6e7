// Bundles the package into dist/. All entry points share their chunks, so that the worker and a
// handler that imports the package use the same classes.

import { readFileSync, rmSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));
const { dependencies } = JSON.parse(readFileSync('package.json', 'utf8'));

// Every worker needs these at start-up, where resolving their many files would double the time.
const bundled = ['pino', 'js-yaml'];

rmSync('dist', { recursive: true, force: true });
await build({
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
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20',
  external: Object.keys(dependencies).filter((name) => !bundled.includes(name)),
  loader: { '.py': 'text' },
  // pino is CommonJS, and requires Node's own modules.
  banner: {
    js: "import { createRequire as requireFrom } from 'node:module'; const require = requireFrom(import.meta.url);",
  },
  logLevel: 'warning',
});
