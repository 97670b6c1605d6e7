// What the worker lends to handlers. They get its own copy of each module: a second copy of our
// classes would fail `instanceof`, and two versions of ONNX Runtime cannot share a process.

import { createRequire } from 'node:module';
import { HOST_KEY } from './format.js';

const ENTRY_POINTS: Record<string, () => Promise<object>> = {
  'torchserve-node': () => import('../../public/index.js'),
  'torchserve-node/onnx': () => import('../../public/onnx.js'),
  'torchserve-node/text': () => import('../../public/text.js'),
  'torchserve-node/vision': () => import('../../public/vision.js'),
  'torchserve-node/audio': () => import('../../public/audio.js'),
  'torchserve-node/handlers': () => import('../../../handlers/classes/index.js'),
  'torchserve-node/protocol': () => import('../../../protocol/index.js'),
};

/** Libraries with native parts, which cannot be bundled. */
export const LENT_LIBRARIES = [
  'onnxruntime-node',
  'sharp',
  'tokenizers',
  '@huggingface/transformers',
];

const modules = new Map<string, object>();

export async function lend(name: string): Promise<object> {
  const load = Object.hasOwn(ENTRY_POINTS, name) ? ENTRY_POINTS[name] : undefined;
  if (!load) {
    throw new Error(`"${name}" does not exist; there are ${Object.keys(ENTRY_POINTS).join(', ')}`);
  }
  const module = await load();
  modules.set(name, module);
  return module;
}

/** Whether a handler merely re-exports this value from us. */
export function isLent(value: unknown): boolean {
  return [...modules.values()].some((module) => Object.values(module).includes(value));
}

Object.assign(globalThis, {
  [Symbol.for(HOST_KEY)]: { modules, require: createRequire(import.meta.url) },
});
