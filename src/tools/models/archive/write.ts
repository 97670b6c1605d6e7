import { createWriteStream, existsSync, realpathSync, renameSync, statSync } from 'node:fs';
import { basename, dirname, join, sep } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { create as createTar } from 'tar';
import { ZipFile } from 'yazl';
import type { Contents } from './contents.js';
import { MODEL_MANIFEST } from '../../../formats/model-dir/manifest.js';
import { scratchFolder } from './scratch.js';

export type ArchiveFormat = 'zip' | 'tgz' | 'folder';

/** Weights hardly compress, and Java refuses the entries that the zip library stores uncompressed. */
const COMPRESSION_LEVEL = 1;

/** Fails before any work is done if `target` cannot be written. */
export function checkTarget(target: string, overwrite: boolean): void {
  if (!statSync(dirname(target), { throwIfNoEntry: false })?.isDirectory()) {
    throw new Error(`The export path ${dirname(target)} is not a folder`);
  }
  if (existsSync(target) && !overwrite)
    throw new Error(`${target} already exists. Use --force to replace it.`);
}

/**
 * Streams the files into `target`, which appears, or is replaced, only once it is whole. The same
 * files give the same bytes, whatever their times and permissions.
 */
export async function writeArchive(
  contents: Contents,
  target: string,
  format: ArchiveFormat,
): Promise<void> {
  const replacesFolder = statSync(target, { throwIfNoEntry: false })?.isDirectory() ?? false;
  if (replacesFolder) checkFolderIsReplaceable(contents, target);

  // Beside the target, because a rename cannot cross file systems.
  const scratch = scratchFolder(dirname(target), '.packing-');
  const partial = join(scratch, 'partial');
  if (format === 'zip') await writeZip(contents, partial);
  else if (format === 'tgz') await writeTar(contents, partial, basename(target, '.tar.gz'));
  else contents.writeFolder(partial, 'copy');

  if (replacesFolder) renameSync(target, join(scratch, 'replaced'));
  renameSync(partial, target);
}

function checkFolderIsReplaceable(contents: Contents, target: string): void {
  const inside = realpathSync(target) + sep;
  const source = contents.names
    .map((name) => contents.pathOf(name))
    .find((path) => path && realpathSync(path).startsWith(inside));
  if (source)
    throw new Error(
      `${target} holds ${source}, which is being packed. Choose another --export-path.`,
    );
  if (!existsSync(join(target, MODEL_MANIFEST)))
    throw new Error(`${target} is a folder, and not a packed model, so it is not replaced`);
}

async function writeZip(contents: Contents, path: string): Promise<void> {
  const zip = new ZipFile();
  const output = createWriteStream(path);
  zip.on('error', (error: Error) => output.destroy(error));
  // A zip holds local time, so this is the same in every zone.
  const options = {
    compressionLevel: COMPRESSION_LEVEL,
    mtime: new Date(1980, 0, 2),
    forceDosTimestamp: true,
    mode: 0o100644,
  };
  for (const [name, content] of contents.entries) {
    if ('path' in content) zip.addFile(content.path, name, options);
    else zip.addBuffer(Buffer.from(content.text), name, options);
  }
  zip.end();
  await pipeline(zip.outputStream, output);
}

/** The frontend drops the first folder of each name, so all files go in one. */
async function writeTar(contents: Contents, path: string, folder: string): Promise<void> {
  const links = scratchFolder();
  contents.writeFolder(join(links, folder), 'link');
  // The frontend would unpack a hard link as an empty file, so none is remembered.
  const linkCache = Object.assign(new Map<`${number}:${number}`, string>(), {
    get: () => undefined,
  });
  await createTar(
    {
      file: path,
      cwd: links,
      follow: true,
      linkCache,
      portable: true,
      mtime: new Date(Date.UTC(1980, 0, 2)),
      onWriteEntry: (entry) => void Object.assign(entry.stat ?? {}, { mode: 0o100644 }),
      strict: true,
      gzip: { level: COMPRESSION_LEVEL },
    },
    contents.names.map((name) => `${folder}/${name}`),
  );
}
