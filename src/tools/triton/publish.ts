// Writes models into a repository that may be in use, and loses nothing that is there.

import {
  constants,
  copyFileSync,
  existsSync,
  readdirSync,
  readFileSync,
  renameSync,
} from 'node:fs';
import { join } from 'node:path';
import type { Contents } from '../models/archive/contents.js';
import { scratchFolder } from '../models/archive/scratch.js';
import { makeFolder } from '../../formats/files/make-folder.js';
import { CONFIG_FILE, readConfig, type ConfigFile } from './pbtxt/config-read.js';
import { backendOf } from './pbtxt/config-schema.js';
import { backendOfFiles, isFolder, versionsOf } from './repository.js';

export interface Publication {
  name: string;
  /** By their names in the model's folder. */
  files: Contents;
}

/** The config that a model already has. It must be of the same backend, unless forced. */
export function existingConfig(
  modelDir: string,
  backend: string,
  force = false,
): ConfigFile | undefined {
  if (force) return undefined;
  const existing = readConfig(modelDir);
  const theirs = backendOf(existing?.config ?? {}) ?? backendOfFiles(modelDir);
  if (!theirs || theirs === backend) return existing;
  throw new Error(
    `${modelDir} already holds a model for the ${theirs} backend, not ${backend}. Choose another name, or replace its config with --force.`,
  );
}

/**
 * Everything is copied before anything is moved into place, so a polling Triton sees no half-written
 * file, and a full disk changes nothing. A file that is replaced is kept as `<name>.<n>.bak`.
 */
export function publish(repository: string, models: Publication[]): void {
  for (const path of [repository, ...models.map(({ name }) => join(repository, name))])
    if (existsSync(path) && !isFolder(path)) throw new Error(`${path} is a file, not a folder`);
  makeFolder(repository);
  const stage = scratchFolder(repository, '.writing-');
  for (const { name, files } of models) files.writeFolder(join(stage, name), 'copy');
  for (const { name } of models) merge(join(stage, name), join(repository, name));
}

function merge(from: string, to: string): void {
  if (!existsSync(to)) return renameSync(from, to);
  if (isFolder(from)) {
    // A version goes last, since its arrival makes Triton load it.
    const versions = versionsOf(from).map(String);
    const turn = (name: string): number =>
      versions.includes(name) ? 2 : name === CONFIG_FILE ? 1 : 0;
    for (const name of readdirSync(from).sort((a, b) => turn(a) - turn(b)))
      merge(join(from, name), join(to, name));
    return;
  }
  if (readFileSync(from).equals(readFileSync(to))) return;
  let number = 1;
  while (existsSync(`${to}.${number}.bak`)) number++;
  copyFileSync(to, `${to}.${number}.bak`, constants.COPYFILE_EXCL);
  renameSync(from, to);
  console.error(`Changed ${to}; the old one is ${to}.${number}.bak`);
}
