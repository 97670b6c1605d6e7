import { statSync } from 'node:fs';
import { basename, dirname, relative, resolve } from 'node:path';
import { archiveStem, extractModel } from './archive/extract.js';
import { isOnnxFile, isPyTorchFile, notOnnxMessage } from '../../formats/model-dir/model-file.js';
import { scratchFolder } from './archive/scratch.js';
import { ADDRESS_FORM, parseAddress } from './hub/address.js';
import { openVersion } from './versions/open-version.js';

export interface LocatedModel {
  dir: string;
  /** What to call the model if nothing else names it. */
  name: string;
  /** Set when one file was named. Then the rest of `dir` is not part of the model. */
  onnxFile?: string;
  /** Set for a versioned bundle. Then `dir` is that one version, as a whole model directory. */
  version?: string;
}

/** Finds, unpacks or fetches a MODEL argument. */
export async function locateModel(model: string): Promise<LocatedModel> {
  if (model.startsWith('hf:')) return onHub(model);

  const path = resolve(model);
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats)
    throw new Error(`There is no file or folder ${model}. For a hub model, write hf:<org>/<name>.`);
  if (stats.isDirectory()) return { dir: path, name: basename(path), ...(await openVersion(path)) };

  const stem = archiveStem(basename(path));
  if (stem !== undefined) {
    const dir = await extractModel(path, scratchFolder());
    return { dir, name: stem, ...(await openVersion(dir, path)) };
  }
  if (isPyTorchFile(path)) throw new Error(notOnnxMessage(model));
  if (!isOnnxFile(path))
    throw new Error(
      `${model} is not a model folder, an archive (.mar, .tar.gz, .zip) or an .onnx file`,
    );

  // A hub model keeps its weights one folder below its tokenizer.
  const dir = basename(dirname(path)) === 'onnx' ? dirname(dirname(path)) : dirname(path);
  const name = basename(path).slice(0, -'.onnx'.length);
  return { dir, name: name === 'model' ? basename(dir) : name, onnxFile: relative(dir, path) };
}

async function onHub(model: string): Promise<LocatedModel> {
  const address = parseAddress(model);
  if (!address) throw new Error(`"${model}" is not of the form hf:${ADDRESS_FORM}`);
  // The client's libraries are slow to load, and most commands are given a local model.
  const [{ withSnapshot }, { fetchOnnxModel }] = await Promise.all([
    import('./hub/open.js'),
    import('./hub/onnx-model.js'),
  ]);
  return { dir: await withSnapshot(address, fetchOnnxModel), name: basename(address.id) };
}
