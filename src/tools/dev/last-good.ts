// A copy of a watched model as it was loaded, for a worker that has to be replaced after an edit.

import { constants, existsSync, statSync, symlinkSync } from 'node:fs';
import { copyFile, readFile, rm, writeFile } from 'node:fs/promises';
import { basename, extname, join, relative } from 'node:path';
import { findHandlerFile, parseHandlerName } from '../../formats/model-dir/handler-name.js';
import { isOnnxFile } from '../../formats/model-dir/model-file.js';
import { parseHeader } from '../../worker/handler-code/format.js';
import { Contents } from '../models/archive/contents.js';
import { scratchFolder } from '../models/archive/scratch.js';
import type { PreparedModel } from '../models/prepare.js';

/** Each edit makes a copy, so the graphs and large files of a model over this size are only linked. */
const MAX_COPIED_BYTES = 256 * 2 ** 20;
const LARGE_FILE_BYTES = 2 ** 20;

/** Bundles share esbuild's process, and the first to finish stops it. */
let bundling: Promise<unknown> = Promise.resolve();

export async function copyModel(model: PreparedModel): Promise<PreparedModel> {
  const copy = { ...model, dir: scratchFolder() };
  try {
    await copyFiles(model.dir, copy.dir);
    return { ...copy, handler: await copyHandler(model, copy.dir) };
  } catch (error) {
    await removeCopy(copy);
    throw error;
  }
}

export function removeCopy({ dir }: PreparedModel): Promise<void> {
  return rm(dir, { recursive: true, force: true });
}

async function copyFiles(from: string, to: string): Promise<void> {
  const contents = new Contents();
  // An editor's lock file is a link to nowhere.
  contents.addFolder(
    from,
    '',
    (name) => basename(name) === 'node_modules' || !existsSync(join(from, name)),
  );
  contents.writeFolder(to, 'link');
  const files = contents.names.map((name) => ({ name, size: statSync(join(from, name)).size }));
  const fits = files.reduce((total, { size }) => total + size, 0) <= MAX_COPIED_BYTES;
  for (const { name, size } of files) {
    if (!fits && (size > LARGE_FILE_BYTES || isOnnxFile(name))) continue;
    await rm(join(to, name));
    await copyFile(join(from, name), join(to, name), constants.COPYFILE_FICLONE);
  }
  const packages = join(from, 'node_modules');
  if (existsSync(packages)) symlinkSync(packages, join(to, 'node_modules'));
}

/** As a bundle, since its imports may lie outside the folder. Gives the name to load it by. */
async function copyHandler({ dir, handler }: PreparedModel, to: string): Promise<string> {
  const { file, exportName } = parseHandlerName(handler);
  const source = findHandlerFile(dir, file);
  if (!source || parseHeader(await readFile(source, 'utf8'))) return handler;
  const { bundleHandler } = await import('../../worker/handler-code/build.js');
  const bundle = bundling.then(() => bundleHandler(source));
  bundling = bundle.catch(() => undefined);
  const place = relative(dir, source).replace(/^\.\.\/.*/, basename(source));
  const name = `${place.slice(0, -extname(place).length)}.last-good.mjs`;
  await writeFile(join(to, name), await bundle, { flag: 'wx' });
  return exportName ? `${name}:${exportName}` : name;
}
