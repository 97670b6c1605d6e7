import { createWriteStream, mkdirSync, readdirSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { crc32 } from 'node:zlib';
import { extract as extractTar } from 'tar';
import { openPromise, type Entry } from 'yauzl';

const FILE_TYPE_BITS = 0o170000;
const SYMBOLIC_LINK = 0o120000;
const LIMIT_VARIABLE = 'TORCHSERVE_NODE_MAX_UNPACKED_BYTES';
const ARCHIVE_SUFFIX = /\.(mar|zip|tar\.gz|tgz)$/i;

/** The name without its suffix, or undefined if it is not an archive's. */
export function archiveStem(name: string): string | undefined {
  return ARCHIVE_SUFFIX.test(name) ? name.replace(ARCHIVE_SUFFIX, '') : undefined;
}

/** Unpacks a model archive into the empty folder `dir`, and returns the model's folder within it. */
export async function extractModel(path: string, dir: string): Promise<string> {
  try {
    await (/gz$/i.test(path) ? untar : unzip)(path, dir);
  } catch (cause) {
    throw new Error(`Cannot unpack ${path}: ${(cause as Error).message}`, { cause });
  }
  const [only, ...others] = readdirSync(dir).filter(
    (name) => name !== '__MACOSX' && !name.startsWith('.'),
  );
  const isWrapper =
    only && others.length === 0 && only !== 'MAR-INF' && statSync(join(dir, only)).isDirectory();
  return isWrapper ? join(dir, only) : dir;
}

/** The library refuses names that would escape the folder; it leaves checksums to us. */
export async function unzip(path: string, dir: string): Promise<void> {
  const zip = await openPromise(path);
  const overLimit = limitFor(path);
  for await (const entry of zip.eachEntry()) {
    if (((entry.externalFileAttributes >>> 16) & FILE_TYPE_BITS) === SYMBOLIC_LINK) {
      throw new Error(`${entry.fileName} is a link`);
    }
    // The library holds an entry to the size that it states.
    const excess = overLimit(entry.uncompressedSize);
    if (excess) throw new Error(excess);
    if (entry.fileName.endsWith('/')) continue;
    const target = join(dir, entry.fileName);
    mkdirSync(dirname(target), { recursive: true });
    await pipeline(
      await zip.openReadStreamPromise(entry),
      checksumOf(entry),
      createWriteStream(target),
    );
  }
}

/** Adds up entries, and gives the complaint once they are more than an archive of this size should hold. */
function limitFor(path: string): (size: number) => string | undefined {
  const limit = Number(process.env[LIMIT_VARIABLE]) || Math.max(2 ** 30, 100 * statSync(path).size);
  let total = 0;
  // Even an empty file takes a block.
  return (size) =>
    (total += Math.max(size, 4096)) > limit
      ? `it expands to more than ${limit} bytes; ${LIMIT_VARIABLE} sets that limit`
      : undefined;
}

function checksumOf(entry: Entry): (chunks: AsyncIterable<Buffer>) => AsyncGenerator<Buffer> {
  return async function* (chunks) {
    let checksum = 0;
    for await (const chunk of chunks) {
      checksum = crc32(chunk, checksum);
      yield chunk;
    }
    if (checksum !== entry.crc32)
      throw new Error(`${entry.fileName} is damaged: its checksum is wrong`);
  };
}

async function untar(path: string, dir: string): Promise<void> {
  const overLimit = limitFor(path);
  let refused: string | undefined;
  await extractTar({
    file: path,
    cwd: dir,
    // Makes an error of a path that would escape, among other things.
    strict: true,
    preserveOwner: false,
    filter(name, entry) {
      if ('type' in entry && !['File', 'OldFile', 'Directory'].includes(entry.type))
        refused ??= `${name} is a link, or some other special file`;
      refused ??= overLimit(entry.size);
      return refused === undefined;
    },
  });
  if (refused !== undefined) throw new Error(refused);
}
