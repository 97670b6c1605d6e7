// MiniLM, and the texts that it embeds.

import { join } from 'node:path';
import { parsed } from './agreement.js';
import type { Load } from './clients.js';
import { exported, packPython, type Model } from './models.js';
import { corpus, PEERS, SEED } from './setup.js';
import { makeBatches } from './texts.js';
import { batchOf, type Worker } from './worker.js';

export const MINILM = 'sentence-transformers/all-MiniLM-L6-v2';

export const BATCHING = { batchSize: 32, maxBatchDelay: 10 };
export const batches = makeBatches(corpus, 10, BATCHING.batchSize, SEED);
export const mixedLoad: Load = {
  bodies: batches.flat().map(bodyOf),
  contentType: 'application/json',
  clients: 64,
};

export function miniLm(): string {
  return exported('minilm', MINILM);
}

export function pythonMiniLm(name: string, file: string, settings: object): Model {
  const config = { ...BATCHING, handler: { model: miniLm(), ...settings } };
  return packPython(name, file, config, ['--extra-files', join(PEERS, 'embedder.py')]);
}

export async function embedAll(
  worker: Worker,
  texts: string[],
  batchSize = BATCHING.batchSize,
): Promise<{ vectors: number[][]; milliseconds: number }> {
  const messages = Array.from({ length: Math.ceil(texts.length / batchSize) }, (_, at) =>
    batchOf(texts.slice(at * batchSize, (at + 1) * batchSize).map(bodyOf), 'application/json'),
  );
  const bodies: Buffer[] = [];
  const start = performance.now();
  for (const message of messages) bodies.push(...(await worker.predict(message)));
  const milliseconds = performance.now() - start;
  return { vectors: parsed(bodies), milliseconds };
}

/** Texts per second at the socket. */
export async function embeddingRate(worker: Worker, batchSize?: number): Promise<number> {
  const texts = batches.flat();
  return (1000 * texts.length) / (await embedAll(worker, texts, batchSize)).milliseconds;
}

function bodyOf(text: string): string {
  return JSON.stringify({ inputs: text });
}
