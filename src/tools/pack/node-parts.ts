// What makes an archive run on Node: the launcher, and the handler as one bundled file.

import { readFileSync } from 'node:fs';
import { posix } from 'node:path';
import type { Contents } from '../models/archive/contents.js';
import { parseHandlerName } from '../../formats/model-dir/handler-name.js';
import { bundleHandler } from '../../worker/handler-code/build.js';
import { parseHeader } from '../../worker/handler-code/format.js';
import launcher from './sitecustomize.py';

/** 2 January 1980. The clock would make each archive differ from the last. */
const FIXED_EPOCH = 315_619_200;
const LAUNCHER_FILE = 'sitecustomize.py';

export function addLauncher(contents: Contents): void {
  // When a packed model is packed again, its launcher is ours, and is renewed.
  const existing = contents.pathOf(LAUNCHER_FILE);
  const [firstLine = ''] = launcher.split('\n');
  if (existing && readFileSync(existing, 'utf8').startsWith(firstLine))
    contents.delete(LAUNCHER_FILE);
  contents.add(LAUNCHER_FILE, { text: launcher });
}

/** Puts the bundle in the place of the handler's source, and returns the name to load it by. */
export async function bundleInPlace(contents: Contents, handler: string): Promise<string> {
  const { file, exportName } = parseHandlerName(handler);
  const source = contents.pathOf(file);
  if (!source || parseHeader(readFileSync(source, 'utf8'))) return handler;

  const bundleName = `${file.slice(0, -posix.extname(file).length)}.mjs`;
  const text = await bundleHandler(source, { exportName });
  contents.delete(file);
  // A packed model that gets another handler still holds the bundle of its old one.
  const old = contents.pathOf(bundleName);
  if (old && parseHeader(readFileSync(old, 'utf8'))) contents.delete(bundleName);
  if (
    /\bcreateRequire\d*\(/.test(text) &&
    !contents.names.some((name) => name.startsWith('node_modules/'))
  ) {
    console.error(
      'warning: the handler uses createRequire, and what it loads that way is not bundled. Put such packages in a node_modules folder inside a folder given to --extra-files.',
    );
  }
  contents.add(bundleName, { text });
  return exportName ? `${bundleName}:${exportName}` : bundleName;
}

/** The fields that TorchServe's archivers add to a manifest; the frontend warns without them. */
export function provenance(archiverVersion: string): {
  createdOn: string;
  archiverVersion: string;
} {
  const { SOURCE_DATE_EPOCH: given } = process.env;
  const moment = new Date(Number(given ?? FIXED_EPOCH) * 1000);
  if (Number.isNaN(moment.getTime()))
    throw new Error(`SOURCE_DATE_EPOCH must be a number of seconds since 1970, not "${given}"`);
  const [date = '', time = ''] = moment.toISOString().split(/[T.]/);
  return { createdOn: `${date.split('-').reverse().join('/')} ${time}`, archiverVersion };
}
