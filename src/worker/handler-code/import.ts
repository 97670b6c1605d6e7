import { mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { loadLibrary } from '../../formats/files/library.js';
import { messageOf } from '../../sdk/handler/errors.js';
import { parseHeader, type BundleHeader } from './format.js';
import { lend } from './host.js';

export type Exports = Record<string, unknown>;

/** Imports a handler file, bundling it first unless `pack` already has. */
export async function importHandler(path: string): Promise<Exports> {
  const header = parseHeader(readFileSync(path, 'utf8'));
  if (header) return importBundle(path, header, path);

  const { bundleHandler } = await import('./build.js');
  // The model's own folder may be read-only.
  const scratch = realpathSync(mkdtempSync(join(tmpdir(), 'torchserve-node-')));
  try {
    const bundlePath = join(scratch, 'handler.mjs');
    const bundle = await bundleHandler(path, { runsFrom: bundlePath });
    writeFileSync(bundlePath, bundle);
    return await importBundle(bundlePath, parseHeader(bundle), path);
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

async function importBundle(
  path: string,
  header: BundleHeader | undefined,
  source: string,
): Promise<Exports> {
  await Promise.all(header?.imports.map(lend) ?? []);
  process.setSourceMapsEnabled(true);
  let namespace: Exports;
  try {
    namespace = await loadLibrary<Exports>(pathToFileURL(path).href);
  } catch (cause) {
    throw new Error(`${basename(source)} threw while it was imported: ${messageOf(cause)}`, {
      cause,
    });
  }
  if (!header?.commonjs) return namespace;
  // `module.exports` is either an object of exports, or the handler itself.
  return { default: namespace.default, ...(namespace.default as Exports) };
}
