// What the suites of generating models share: our side, and Python's tokens.

import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { readManifest } from '../src/formats/model-dir/manifest.js';
import { readModelConfig } from '../src/formats/model-dir/model-config.js';
import { scratchFolder } from '../src/tools/models/archive/scratch.js';
import { parsed } from './agreement.js';
import { sendAll, type Outcome } from './clients.js';
import { warmFrontend } from './frontend-load.js';
import { packNode, type Model } from './models.js';
import { remembered } from './peer-files.js';
import type { Frontend, Server } from './servers.js';
import { outputOf, PEERS, python, threads } from './setup.js';

/** Fewer than elsewhere, since the frontend has little to do here. A cold JVM would slow only this worker. */
const WARM_UP_TRIALS = 3;

/** A request's body. */
export interface Ask {
  inputs: string;
  parameters: { max_new_tokens: number; [name: string]: unknown };
}

/** With the config that its export wrote, which batches continuously, on one worker with all the threads. */
export function packGenerator(name: string, dir: string, node: object = {}, cli?: string): Model {
  const config = readModelConfig(dir, readManifest(dir));
  return packNode(
    name,
    [dir],
    { ...config, minWorkers: 1, maxWorkers: 1, node: { ...config.node, threads, ...node } },
    cli,
  );
}

export function frontendFor(...models: Model[]): Promise<Server & Frontend> {
  return warmFrontend(models, 'tuned', WARM_UP_TRIALS);
}

/** Asks a causal model for exactly this many greedy tokens. */
export function continuing(inputs: string, count: number): Ask {
  const length = { max_new_tokens: count, min_new_tokens: count };
  return { inputs, parameters: { ...length, do_sample: false, return_full_text: false } };
}

export function askAll(
  server: Server,
  path: string,
  asks: object[],
  clients: number,
): Promise<Outcome> {
  const bodies = asks.map((ask) => JSON.stringify(ask));
  return sendAll(server, path, { bodies, contentType: 'application/json', clients });
}

/** New tokens per second, where each answer has as many as it may have. The prompts' time counts. */
export function tokenRate(asks: Ask[], { perSecond }: Outcome): number {
  const tokens = asks.reduce((sum, { parameters }) => sum + parameters.max_new_tokens, 0);
  return (perSecond * tokens) / asks.length;
}

export function forTokens({ inputs, parameters }: Ask): Ask {
  // Python refuses `return_full_text` beside `return_tensors`.
  return {
    inputs,
    parameters: { ...parameters, return_full_text: undefined, return_tensors: true },
  };
}

/** Of each answer to `forTokens`. They begin with a causal model's prompt, or with a decoder's start token. */
export function tokensOf({ answers }: Outcome): number[][] {
  return parsed<[{ generated_token_ids: number[] }]>(answers).map(
    ([answer]) => answer.generated_token_ids,
  );
}

/** What `generate` gives for each alone, in float32, in the form of `tokensOf`. */
export function pythonTokens(checkpoint: string, asks: Ask[]): Promise<number[][]> {
  return remembered('answers', [checkpoint, asks], () => {
    const file = join(scratchFolder(), 'requests.json');
    writeFileSync(file, JSON.stringify(asks));
    const script = join(PEERS, 'generate_tokens.py');
    return JSON.parse(outputOf(python.executable, '-B', script, checkpoint, file)) as number[][];
  });
}
