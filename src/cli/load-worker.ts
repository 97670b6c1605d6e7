// Runs the worker's bundle from the bytecode that scripts/build.js compiled, if that is for this Node.

import { createRequire } from 'node:module';
import type * as Fs from 'node:fs';
import { fileURLToPath } from 'node:url';
import { Script } from 'node:vm';
import type * as Worker from '../worker/main.js';

type Bundle = (
  module: { exports?: typeof Worker },
  require: NodeJS.Require,
  workerUrl: string,
  importModule: (url: string) => Promise<unknown>,
) => void;

export function loadWorker(): typeof Worker {
  const require = createRequire(import.meta.url);
  // Importing one of Node's modules loads all of its lazy parts, and requiring it does not.
  const { existsSync, readFileSync } = require('node:fs') as typeof Fs;
  const url = new URL('worker.js', import.meta.url);
  const cache = new URL(`worker-${process.version}-${process.arch}.cache`, url);
  const script = new Script(readFileSync(url, 'utf8'), {
    filename: fileURLToPath(url),
    cachedData: existsSync(cache) ? readFileSync(cache) : undefined,
  });
  const module = {} as { exports: typeof Worker };
  (script.runInThisContext() as Bundle)(module, require, url.href, (handler) => import(handler));
  return module.exports;
}
