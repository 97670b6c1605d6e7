// This package as a tarball, for a new project to depend on. A dependency on its folder would tie
// the project to one machine, and npm would run that folder's `prepare` script, as `npm pack` does.

import { cpSync, existsSync, statSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { basename, join } from 'node:path';
import { create as createTar } from 'tar';
import { readJsonObject } from '../../formats/values/json-file.js';
import { scratchFolder } from '../models/archive/scratch.js';
import { runStep } from '../system/run-step.js';

const TYPES_CONFIG = 'tsconfig.build.json';
/** Bytecode fits one build of Node, and a dot marks a build in progress. */
const UNSHIPPED = /^\.|\.cache$/;

/** Returns the path of a temporary tarball. Nothing in `packageRoot` changes. */
export async function packOwnPackage(packageRoot: string): Promise<string> {
  const scratch = scratchFolder();
  const copy = join(scratch, 'package');
  const needsTypes = hasOutdatedTypes(packageRoot);
  cpSync(join(packageRoot, 'dist'), join(copy, 'dist'), {
    recursive: true,
    dereference: true,
    filter: (path) =>
      !UNSHIPPED.test(basename(path)) && !(needsTypes && basename(path) === 'types'),
  });
  if (needsTypes) await writeTypes(packageRoot, join(copy, 'dist/types'));
  if (existsSync(join(packageRoot, 'LICENSE')))
    cpSync(join(packageRoot, 'LICENSE'), join(copy, 'LICENSE'));
  const manifest = readJsonObject(join(packageRoot, 'package.json'));
  writeFileSync(
    join(copy, 'package.json'),
    JSON.stringify({ ...manifest, scripts: undefined, devDependencies: undefined }, null, 2),
  );

  const file = join(scratch, 'package.tgz');
  createTar({ file, cwd: scratch, gzip: true, portable: true, sync: true }, ['package']);
  return file;
}

/** In a checkout, `npm start` and `npm test` build the code but not its declarations. */
function hasOutdatedTypes(packageRoot: string): boolean {
  const changedAt = (name: string): number =>
    statSync(join(packageRoot, 'dist', name), { throwIfNoEntry: false })?.mtimeMs ?? 0;
  return (
    existsSync(join(packageRoot, TYPES_CONFIG)) &&
    changedAt('types/src/public/index.d.ts') < changedAt('index.js')
  );
}

async function writeTypes(checkout: string, outDir: string): Promise<void> {
  const config = join(checkout, TYPES_CONFIG);
  try {
    const tsc = createRequire(config).resolve('typescript/bin/tsc');
    if (!(await runStep(process.execPath, [tsc, '-p', config, '--noCheck', '--outDir', outDir])))
      throw new Error('tsc failed');
  } catch (cause) {
    throw new Error(
      `The project needs this package's types, and they could not be built. Run "npm install" in ${checkout}, and try again.`,
      { cause },
    );
  }
}
