// Bundles the worker, and compiles it to bytecode. Each part is one function, which src/cli/load-worker.ts
// calls. Reading bytecode is a large share of a start, so what many models never use is in parts of its own.

import { readFileSync, writeFileSync } from 'node:fs';
import { relative } from 'node:path';
import { setFlagsFromString } from 'node:v8';
import { Script } from 'node:vm';
import { build } from 'esbuild';

const CORE = 'worker';
/** The files at which a part crosses into a later one. A file that several need goes into the first. */
const PARTS = {
  'worker-log': /^node_modules\/pino\//,
  'worker-envelopes':
    /^src\/(worker\/envelopes\/|formats\/values\/(binary-re|open-inference)|sdk\/handler\/read-v2)/,
  'worker-bundler': /^src\/worker\/handler-code\/build\./,
  'worker-onnx': /^(handlers\/base-handler|src\/(inference|public)\/onnx(?!\/shared))/,
  'worker-sharing': /^src\/inference\/onnx\/shared\//,
  'worker-tasks':
    /^(handlers\/(?!catalogue|base-handler|speech)|src\/(inference|public)\/(text|vision|generation(?!\/(openai|structure)))|src\/worker\/energy)/,
  'worker-chat': /^(src\/inference\/generation\/openai|node_modules\/@huggingface\/jinja)\//,
  'worker-schemas': /^src\/inference\/generation\/structure\//,
  'worker-speech': /^(handlers\/speech|src\/(inference|public)\/(audio|speech))/,
  'worker-monitoring': /^src\/worker\/monitoring\//,
  'worker-tracing': /^src\/worker\/tracing\/(?!wanted)/,
};
const NAMES = [CORE, ...Object.keys(PARTS)];
/** pino's own writers. The worker gives it another, and they take longer to load than all the rest of it. */
const UNUSED = /^(sonic-boom|thread-stream)$/;
// Node looks `performance` up anew at each use, which takes longer than reading the clock.
const BANNER = `(function (module, require, workerUrl, importModule, loadPart) { 'use strict';
let perf; const readClock = () => (perf ??= performance).now();`;

/**
 * @param common The options for esbuild that all of the package shares.
 * @returns The files that went into it.
 */
export async function buildWorker(common, folder) {
  /** For each part, the files that other parts take from it. */
  const offered = Object.fromEntries(NAMES.map((name) => [name, new Set()]));
  offered[CORE].add('src/worker/main.ts');

  const owners = new Map();
  const otherPartOf = (name, file) => {
    const later = NAMES.slice(NAMES.indexOf(name) + 1);
    const owner = owners.get(file) ?? later.find((other) => PARTS[other].test(file));
    return owner === name ? undefined : owner;
  };
  const bundle = (name) =>
    build({
      ...common,
      stdin: { contents: tableOf(offered[name]), resolveDir: '.' },
      outfile: `${folder}/${name}.js`,
      format: 'cjs',
      metafile: true,
      // The OTLP exporter imports `http` late, which a script that is run from bytecode cannot do.
      supported: { 'dynamic-import': name !== 'worker-tracing' },
      // OpenTelemetry's ES modules let its code for metrics and logs be left out.
      mainFields: name === 'worker-tracing' ? ['module', 'main'] : undefined,
      define: { 'import.meta.url': 'workerUrl', 'performance.now': 'readClock' },
      banner: { js: BANNER },
      footer: { js: '})' },
      plugins: [crossing((file) => otherPartOf(name, file), offered)],
    });

  for (const name of NAMES)
    for (const file of Object.keys((await bundle(name)).metafile.inputs)) owners.set(file, name);
  // Only now is it known what the later parts need of the earlier ones.
  for (const name of NAMES) {
    await bundle(name);
    compile(folder, name);
  }
  return [...owners.keys()];
}

/** A module still runs only when it is first asked for. */
function tableOf(files) {
  const rows = [...files].sort().map((file) => `'${file}': () => require('./${file}'),`);
  return `module.exports = {\n${rows.join('\n')}\n};`;
}

/** Has an import of another part's file go through `loadPart`, so that each module exists once. */
function crossing(partOf, offered) {
  return {
    name: 'crossing',
    setup({ onResolve, onLoad, resolve }) {
      onResolve({ filter: UNUSED }, ({ path }) => ({ path, namespace: 'unused' }));
      onLoad({ filter: /./, namespace: 'unused' }, () => ({
        contents: 'module.exports = class {};',
      }));
      onResolve({ filter: /./ }, async ({ path, kind, importer, resolveDir, pluginData }) => {
        if (pluginData) return undefined;
        const found = await resolve(path, { kind, importer, resolveDir, pluginData: true });
        const file = found.path && !found.external ? relative('.', found.path) : '';
        const part = partOf(file.replace(/^.*?(?=node_modules\/)/, ''));
        if (!part) return undefined;
        offered[part].add(file);
        return { path: `${part}:${file}`, namespace: 'part' };
      });
      onLoad({ filter: /./, namespace: 'part' }, ({ path }) => {
        const [part, file] = path.split(':');
        return { contents: `module.exports = loadPart('${part}')['${file}']();` };
      });
    },
  };
}

/**
 * V8 compiles a function when it is first called, so it has to be told to do all of them now. It
 * refuses a cache that was written under other flags, so the flag is set back before that.
 */
function compile(folder, name) {
  setFlagsFromString('--no-lazy');
  const script = new Script(readFileSync(`${folder}/${name}.js`, 'utf8'), {
    filename: `torchserve-node/dist/${name}.js`,
  });
  setFlagsFromString('--lazy');
  writeFileSync(
    `${folder}/${name}-${process.version}-${process.arch}.cache`,
    script.createCachedData(),
  );
}
