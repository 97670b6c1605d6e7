// The archives of a SOURCE, and the samples that belong to each.

import { cpSync, readdirSync, statSync } from 'node:fs';
import { basename, extname, join, resolve } from 'node:path';
import { openPromise } from 'yauzl';
import { buffer } from 'node:stream/consumers';
import { isFile } from '../../formats/model-dir/handler-name.js';
import { MODEL_MANIFEST } from '../../formats/model-dir/manifest.js';
import { fieldOf } from '../../sdk/handler/body.js';
import { readSamples, type Sample } from '../compare/samples.js';
import { archiveStem, extractModel } from '../models/archive/extract.js';
import { usableName } from '../models/plan.js';

export interface Archive {
  path: string;
  /** Of what is written for it. */
  name: string;
  /** Its file's name without the suffix. */
  stem: string;
  isWorkflow: boolean;
}

const isWorkflow = (path: string): boolean => /\.war$/i.test(path);
const isModelFolder = (path: string): boolean =>
  statSync(path, { throwIfNoEntry: false })?.isDirectory() === true &&
  isFile(join(path, MODEL_MANIFEST));
const isArchive = (path: string): boolean =>
  (isFile(path) && (isWorkflow(path) || archiveStem(path) !== undefined)) || isModelFolder(path);

export function findArchives(source: string): string[] {
  const stats = statSync(source, { throwIfNoEntry: false });
  if (!stats) throw new Error(`There is no file or folder ${source}`);
  if (isArchive(source)) return [resolve(source)];
  const names = stats.isDirectory()
    ? readdirSync(source)
        .filter((name) => !name.startsWith('.'))
        .sort()
    : [];
  const paths = names.map((name) => resolve(source, name)).filter(isArchive);
  if (paths.length > 0) return paths;
  throw new Error(
    `${source} is not a .mar, a .war, or a folder that holds one. For a checkpoint or a weights file, use "torchserve-node export".`,
  );
}

/** Each takes its model's name, unless that is another's too. Then it keeps its file's. */
export async function named(paths: readonly string[]): Promise<Archive[]> {
  const stems = paths.map(
    (path) => archiveStem(basename(path)) ?? basename(path).replace(/\.war$/i, ''),
  );
  const names: string[] = [];
  for (const [at, path] of paths.entries())
    names.push((await modelNameIn(path).catch(() => undefined)) ?? (stems[at] as string));
  const taken = new Set<string>();
  return paths.map((path, at) => {
    const [own, stem] = [names[at] as string, stems[at] as string];
    const isShared = names.some(
      (other, place) => place !== at && (other === own || stems[place] === own),
    );
    const wanted = usableName(isShared ? stem : own);
    const name = taken.has(wanted) ? `${wanted}-${at + 1}` : wanted;
    taken.add(name);
    return { path, stem, name, isWorkflow: isWorkflow(path) };
  });
}

/** Without unpacking the rest. */
async function modelNameIn(path: string): Promise<string | undefined> {
  const zip = await openPromise(path);
  for await (const entry of zip.eachEntry()) {
    if (entry.fileName !== MODEL_MANIFEST) continue;
    const name = fieldOf(
      await buffer(await zip.openReadStreamPromise(entry)),
      'model',
      'modelName',
    );
    return typeof name === 'string' ? name : undefined;
  }
  return undefined;
}

/** A folder is copied too, since a handler may write beside itself. */
export async function unpack(path: string, into: string): Promise<string> {
  if (!isModelFolder(path)) return extractModel(path, into);
  cpSync(path, into, { recursive: true, dereference: true });
  return into;
}

/**
 * Among several archives, a SAMPLE with one's name is that one's, and so is such an entry of a SAMPLE folder.
 * An archive with none of its own gets those that are nobody's.
 */
export function shareSamples(
  paths: readonly string[],
  archives: readonly Archive[],
  contentType: string | undefined,
): { own: Map<Archive, Sample[]>; common: Sample[] } {
  const own = new Map(archives.map((archive) => [archive, new Array<Sample>()]));
  const common: Sample[] = [];
  const ownersOf = (path: string): Archive[] => {
    const names = [basename(path), basename(path, extname(path))];
    return archives.filter(({ name, stem }) => names.includes(name) || names.includes(stem));
  };
  for (const path of paths) {
    const samples = readSamples([path], contentType);
    const isFolder = statSync(path).isDirectory();
    const entryOf = ({ name }: Sample): string =>
      isFolder
        ? (name.slice(join(path, '/').length).split('/')[0] as string).replace(/:\d+$/, '')
        : path;
    // A lone archive has them all, unless they are laid out for a store.
    const isLaidOut =
      isFolder &&
      samples.some(
        (sample) =>
          ownersOf(entryOf(sample)).length > 0 &&
          (archives.length > 1 ||
            !isFile(join(path, entryOf(sample))) ||
            /\.jsonl$/.test(entryOf(sample))),
      );
    for (const sample of samples) {
      const owners = ownersOf(isLaidOut ? entryOf(sample) : path);
      for (const owner of owners) own.get(owner)?.push(sample);
      if (owners.length === 0) common.push(sample);
    }
  }
  return { own, common };
}
