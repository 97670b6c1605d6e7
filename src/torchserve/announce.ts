// Waits until the frontend serves, and says how to call it.

import { setTimeout as sleep } from 'node:timers/promises';
import { readJsonObject } from '../bodies/json-file.js';
import { sampleFlags, usageLines, type Served } from '../models/curl-line.js';
import type { ApiAddress } from './api-address.js';
import type { Shim } from './shim.js';

/** The frontend writes its tokens here, in its working directory. */
export const KEY_FILE = 'key_file.json';
const POLL_MS = 200;

export interface Frontend {
  inference: ApiAddress;
  management: ApiAddress;
  shim: Shim;
  usesTokens: boolean;
  hasEnvelope: boolean;
}

/** Resolves with curl commands once the frontend listens, which is after its models have loaded. */
export async function usageWhenReady(frontend: Frontend): Promise<string[]> {
  for (;;) {
    await sleep(POLL_MS, undefined, { ref: false });
    try {
      return await usageOf(frontend);
    } catch {
      // Not listening yet, or the key file is still an earlier server's.
    }
  }
}

async function usageOf({
  inference,
  management,
  shim,
  usesTokens,
  hasEnvelope,
}: Frontend): Promise<string[]> {
  const keys = (usesTokens ? readJsonObject(KEY_FILE) : {}) as Record<
    string,
    { key: string } | undefined
  >;
  const manage = (path: string): Promise<unknown> => management.get(path, keys.management?.key);

  const { models } = (await manage('/models')) as { models: { modelName: string }[] };
  const served: Served[] = [];
  for (const { modelName: name } of models) {
    const [description] = (await manage(`/models/${name}`)) as {
      workers: { pid: number; status: string }[];
    }[];
    const worker = description?.workers.find(({ status }) => status === 'READY');
    if (!worker)
      console.error(
        `warning: ${name} has no worker that is ready. The cause is in the model log above.`,
      );
    const dir = worker && shim.modelDirOf(worker.pid);
    served.push({ name, sample: dir && !hasEnvelope ? sampleFlags(dir) : undefined });
  }
  const token = keys.inference ? ['-H', `Authorization: Bearer ${keys.inference.key}`] : [];
  return usageLines(inference.url.origin, served, [...inference.curlFlags, ...token]);
}
