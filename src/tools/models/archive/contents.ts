import {
  copyFileSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join, posix, resolve } from 'node:path';

/** A file on disk, or one that we generate. */
export type Content = { path: string } | { text: string };

/** Folders that `torch-model-archiver` leaves out too. */
const isJunkFolder = (name: string): boolean =>
  name.startsWith('.') || name === '__pycache__' || name === '__MACOSX';

/** The files of an archive or a model directory to be, by their names within it. */
export class Contents {
  private readonly files = new Map<string, Content>();

  get names(): string[] {
    return [...this.files.keys()].sort();
  }

  get entries(): [string, Content][] {
    return [...this.files].sort(([a], [b]) => (a < b ? -1 : 1));
  }

  pathOf(name: string): string | undefined {
    const content = this.files.get(posix.normalize(name));
    return content && 'path' in content ? content.path : undefined;
  }

  textOf(name: string): string | undefined {
    const content = this.files.get(name);
    return content && ('text' in content ? content.text : readFileSync(content.path, 'utf8'));
  }

  /** The same file may be added twice. Two different files under one name is an error. */
  add(name: string, content: Content): void {
    const known = this.files.get(name);
    const origin = (file: Content): string =>
      'path' in file ? realpathSync(file.path) : `the ${name} that is generated`;
    if (known && origin(known) !== origin(content)) {
      throw new Error(
        `Two files would both be named ${name}: ${origin(known)} and ${origin(content)}. Rename one, or leave it out.`,
      );
    }
    this.files.set(name, 'path' in content ? { path: resolve(content.path) } : content);
  }

  /** Adds what a folder holds, following links. `skips` is asked about each name below it. */
  addFolder(dir: string, prefix = '', skips: (name: string) => boolean = () => false): void {
    for (const entry of readdirSync(dir)) {
      const [name, path] = [posix.join(prefix, entry), join(dir, entry)];
      if (skips(name)) continue;
      const stats = statSync(path, { throwIfNoEntry: false });
      if (!stats)
        throw new Error(`${path} is a link to ${readlinkSync(path)}, which does not exist`);
      if (stats.isDirectory() && `${realpathSync(dir)}/`.startsWith(`${realpathSync(path)}/`))
        throw new Error(`${path} is a link to a folder that holds it`);
      if (stats.isFile()) this.add(name, { path });
      else if (stats.isDirectory() && !isJunkFolder(entry)) this.addFolder(path, name, skips);
    }
  }

  replace(name: string, content: Content): void {
    this.delete(name);
    this.add(name, content);
  }

  delete(name: string): void {
    this.files.delete(name);
  }

  /** Lays the files out in `dir`, as copies or as links to the originals. */
  writeFolder(dir: string, how: 'copy' | 'link'): void {
    for (const [name, content] of this.files) {
      const target = join(dir, name);
      mkdirSync(dirname(target), { recursive: true });
      if ('text' in content) writeFileSync(target, content.text);
      else (how === 'copy' ? copyFileSync : symlinkSync)(content.path, target);
    }
  }
}
