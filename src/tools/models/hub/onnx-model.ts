// Which of a hub repository's files make up its ONNX model.

import { existsSync, symlinkSync } from 'node:fs';
import { dirname, join, posix } from 'node:path';
import { makeFolder } from '../../../formats/files/make-folder.js';
import {
  ENCODER_FILE,
  isOnnxFile,
  USUAL_MODEL_FILES,
} from '../../../formats/model-dir/model-file.js';
import { readOnnxOutline } from '../../../formats/onnx-file/onnx-outline.js';
import { scratchFolder } from '../archive/scratch.js';
import { needsEncoder } from '../needs-encoder.js';
import { addressText, staysInside } from './address.js';
import { linkCompanions } from './companions.js';
import { NotCached, type Snapshot } from './snapshot.js';

const GRAPHS = 'onnx';
/** What precedes a variant's ending, such as `_q4.onnx`. */
const STEM = /^(decoder_)?model(_merged)?/;

/**
 * Returns a folder of links, which lasts until this process exits. The snapshot's own folder would not do: it
 * holds whatever Python has fetched too, and a handler or a manifest among that would be obeyed.
 */
export async function fetchOnnxModel(snapshot: Snapshot): Promise<string> {
  const graph = graphOf(snapshot);
  if (!graph) throw noGraph(snapshot);
  const name = posix.basename(graph);
  const encoder = encoderOf(snapshot, graph);
  if (encoder && name.startsWith('decoder_with_past'))
    throw new Error(`${graph} cannot read its encoder's output. Choose a merged decoder.`);

  const dir = scratchFolder();
  const path = join(dir, snapshot.address.file ? usualName(graph) : graph);
  await linkGraph(snapshot, graph, path);
  if (encoder && (name.includes('decoder') || needsEncoder(path)))
    await linkGraph(snapshot, encoder, join(dirname(path), ENCODER_FILE));
  await linkCompanions(snapshot, graph, dir);
  snapshot.noteWhole();
  return dir;
}

/** With its external data. */
async function linkGraph(snapshot: Snapshot, graph: string, path: string): Promise<void> {
  const { externalData } = readOnnxOutline(await snapshot.get(graph));
  if (externalData.length === 0) return snapshot.link(graph, path);
  const links = new Map([[path, graph]]);
  for (const data of externalData.map((name) => posix.normalize(name))) {
    if (!staysInside(data))
      throw new Error(`${graph} keeps its weights in ${data}, which is outside its folder`);
    links.set(join(dirname(path), data), posix.join(posix.dirname(graph), data));
  }
  // ONNX Runtime follows a graph's link, and wants the data by its name in the folder where that leads.
  const folder = await snapshot.gather([...links.values()]);
  for (const [link, name] of links) {
    makeFolder(dirname(link));
    // An encoder and its decoder may share a file.
    if (!existsSync(link)) symlinkSync(join(folder, name), link);
  }
}

/** The file that was chosen, or else one with a usual name, or else the only one at the top. */
export function graphOf(snapshot: Snapshot): string | undefined {
  const { file } = snapshot.address;
  const atTop = snapshot.names.filter((name) => isOnnxFile(name) && !name.includes('/'));
  const candidates = file
    ? [file, `${GRAPHS}/${file}`]
    : [...USUAL_MODEL_FILES, ...(atTop.length === 1 ? atTop : [])];
  return candidates.find((name) => snapshot.has(name));
}

function noGraph({ address, names, isListed }: Snapshot): Error {
  if (!isListed) return new NotCached(`the cached copy lacks ${address.file ?? 'ONNX weights'}`);
  const [model, graphs] = [addressText(address), names.filter(isOnnxFile).sort()];
  if (graphs.length === 0) {
    return new Error(
      `${model} has no ONNX weights. Run "torchserve-node export ${model} --out DIR", and name that folder instead.`,
    );
  }
  return new Error(
    `${model} has no ${address.file ?? 'model.onnx'}. Choose one of its ONNX files, as in hf:${model}:${graphs[0]}. It has ${graphs.join(', ')}.`,
  );
}

/** A model's parts are found by name, here and in the worker. */
function usualName(graph: string): string {
  const isDecoder = posix.basename(graph).startsWith('decoder');
  return `${GRAPHS}/${isDecoder ? 'decoder_model_merged' : 'model'}.onnx`;
}

/** The encoder of the decoder's own variant, or else the plain one. */
function encoderOf(snapshot: Snapshot, decoder: string): string | undefined {
  const name = posix.basename(decoder);
  return [...(STEM.test(name) ? [name.replace(STEM, 'encoder_model')] : []), ENCODER_FILE]
    .map((encoder) => posix.join(posix.dirname(decoder), encoder))
    .find((encoder) => snapshot.has(encoder));
}
