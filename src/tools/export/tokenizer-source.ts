// What `--tokenizer` names: a folder, a file or a hub id.

import { copyFileSync, existsSync, readdirSync, rmSync, statSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { CHECKPOINT_CONFIG, TOKENIZER_FILES } from '../../formats/model-dir/companions.js';
import { readJsonObject } from '../../formats/values/json-file.js';
import { scratchFolder } from '../models/archive/scratch.js';
import { parseAddress } from '../models/hub/address.js';
import { locateModel } from '../models/locate.js';
import { linkModel } from '../models/prepare.js';

/** The worker reads the first two. Transformers makes a `tokenizer.json` of the others. */
const VOCABULARIES = [
  'tokenizer.json',
  'vocab.txt',
  'vocab.json',
  'spiece.model',
  'spm.model',
  'sentencepiece.bpe.model',
  'tokenizer.model',
];
const SETTINGS = [...TOKENIZER_FILES, 'merges.txt', 'source.spm', 'target.spm', CHECKPOINT_CONFIG];

export function hasTokenizer(dir: string): boolean {
  return VOCABULARIES.some((name) => existsSync(join(dir, name)));
}

/** Returns a folder that holds the tokenizer. */
export async function findTokenizer(argument: string): Promise<string> {
  const dir = await folderOf(argument);
  if (hasTokenizer(dir)) return dir;
  throw new Error(`--tokenizer ${argument} has none of ${VOCABULARIES.join(', ')}`);
}

async function folderOf(argument: string): Promise<string> {
  if (existsSync(argument)) {
    const path = resolve(argument);
    return statSync(path).isDirectory() ? path : aroundFile(path);
  }
  const address = parseAddress(argument);
  if (address && !address.file && !/\.(json|txt|model)$/.test(address.id)) {
    const { withSnapshot } = await import('../models/hub/open.js');
    return withSnapshot(address, (model) => model.folderWith([...VOCABULARIES, ...SETTINGS]));
  }
  throw new Error(
    `--tokenizer ${argument} is not a file, a folder, or a hub id of the form <org>/<name>[@<revision>]`,
  );
}

/** A file with its usual name is read with the settings beside it, as Transformers would. */
function aroundFile(path: string): string {
  const dir = scratchFolder();
  const name = basename(path);
  if (VOCABULARIES.includes(name)) {
    const others = SETTINGS.filter((other) => !VOCABULARIES.includes(other));
    for (const file of readdirSync(dirname(path)))
      if (file === name || others.includes(file))
        copyFileSync(join(dirname(path), file), join(dir, file));
  } else if (name.endsWith('.txt')) {
    copyFileSync(path, join(dir, 'vocab.txt'));
  } else if (name.endsWith('.json') && 'model' in readJsonObject(path)) {
    copyFileSync(path, join(dir, 'tokenizer.json'));
  } else {
    throw new Error(
      `--tokenizer ${path} is neither a tokenizer.json nor a BERT vocab.txt. For another kind, name its folder.`,
    );
  }
  return dir;
}

/** For a graph that is ONNX already. Nothing of the model's own tokenizer stays. */
export function copyTokenizer(from: string, to: string): void {
  if (!VOCABULARIES.slice(0, 2).some((name) => existsSync(join(from, name))))
    throw new Error('For ONNX weights, --tokenizer must have a tokenizer.json or a BERT vocab.txt');
  for (const name of TOKENIZER_FILES) {
    rmSync(join(to, name), { force: true });
    if (existsSync(join(from, name))) copyFileSync(join(from, name), join(to, name));
  }
}

/** A temporary folder of links to an ONNX MODEL, with this tokenizer in the place of its own. */
export async function withTokenizer(model: string, tokenizer: string): Promise<string> {
  const { dir } = linkModel(await locateModel(model));
  copyTokenizer(await findTokenizer(tokenizer), dir);
  return dir;
}
