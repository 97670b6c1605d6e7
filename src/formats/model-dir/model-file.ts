// Which file of a folder is the model.

import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { isFile } from './handler-name.js';

export const USUAL_MODEL_FILES = ['model.onnx', 'decoder_model_merged.onnx'].flatMap((name) => [
  name,
  `onnx/${name}`,
]);
/** Beside the decoder of an encoder-decoder. */
export const ENCODER_FILE = 'encoder_model.onnx';

/** One of the usual names, else the folder's only `.onnx` file. */
export function findOnnxFile(dir: string): string | undefined {
  const usual = USUAL_MODEL_FILES.find((name) => isFile(join(dir, name)));
  if (usual) return usual;
  const all = readdirSync(dir).filter(isOnnxFile);
  return all.length === 1 ? all[0] : undefined;
}

export function isOnnxFile(name: string): boolean {
  return /\.onnx$/i.test(name);
}

export function isPyTorchFile(name: string): boolean {
  return /\.(pt2?|pth|ckpt|safetensors|bin)$/i.test(name);
}

export function notOnnxMessage(name: string): string {
  return (
    `${name} holds PyTorch weights, and this worker runs ONNX. Export the model first, with ` +
    `"torchserve-node export", or leave it to the Python worker and torch-model-archiver.`
  );
}
