// Runs the worker's bundle from the bytecode that scripts/build-worker.js compiled, if that is for this Node.

import { createRequire } from 'node:module';
import type * as Fs from 'node:fs';
import { fileURLToPath } from 'node:url';
import { Script } from 'node:vm';
import type * as Worker from '../worker/main.js';

/** A part's modules that others use, by file. */
type Part = Record<string, () => unknown>;

type Bundle = (
  module: { exports?: Part },
  require: NodeJS.Require,
  workerUrl: string,
  importModule: (url: string) => Promise<unknown>,
  loadPart: (name: string) => Part,
) => void;

const require = createRequire(import.meta.url);
// Importing one of Node's modules loads all of its lazy parts, and requiring it does not.
const fs = require('node:fs') as typeof Fs;

const parts: Record<string, Part> = {};
const openSources: Record<string, number> = {};

export function loadWorker(): typeof Worker {
  // The first log line can come long after an upgrade has removed this folder.
  openSources['worker-log'] = fs.openSync(new URL('worker-log.js', import.meta.url), 'r');
  return loadPart('worker')['src/worker/main.ts']?.() as typeof Worker;
}

function loadPart(name: string): Part {
  return (parts[name] ??= readPart(name));
}

function readPart(name: string): Part {
  const url = new URL(`${name}.js`, import.meta.url);
  const cache = new URL(`${name}-${process.version}-${process.arch}.cache`, url);
  const source = fs.readFileSync(openSources[name] ?? url, 'utf8');
  const compile = (cachedData?: Uint8Array): Script =>
    new Script(source, { filename: fileURLToPath(url), cachedData });
  const script = fs.existsSync(cache) ? withBytesOf(cache, compile) : compile();
  const module = {} as { exports: Part };
  (script.runInThisContext() as Bundle)(
    module,
    require,
    url.href,
    (handler) => import(handler),
    loadPart,
  );
  return module.exports;
}

/** Gives the memory back at once. A Buffer would keep it until a collection, which an idle worker never has. */
function withBytesOf<Result>(file: URL, use: (bytes: Uint8Array) => Result): Result {
  const { size } = fs.statSync(file);
  const memory = new ArrayBuffer(size, { maxByteLength: size });
  const descriptor = fs.openSync(file, 'r');
  const count = fs.readSync(descriptor, new Uint8Array(memory));
  fs.closeSync(descriptor);
  const result = use(new Uint8Array(memory, 0, count));
  memory.resize(0);
  return result;
}
