// Waits until the frontend serves, and says how to call it.

import { setTimeout as sleep } from 'node:timers/promises';
import { readJsonObject } from '../../formats/values/json-file.js';
import { sampleFlags, servesOpenAi, usageLines, type Served } from '../models/curl-line.js';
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
  /** How many models `--models` named. */
  requested: number;
}

interface Description {
  modelVersion: string;
  startupTimeout: number;
  workers: { pid: number; status: string }[];
}

type Keys = Record<string, { key: string } | undefined>;

/** Resolves with curl commands once each model has loaded, or has failed to. */
export async function usageWhenReady(frontend: Frontend): Promise<string[]> {
  const { inference, management, shim, usesTokens, hasEnvelope } = frontend;
  const keys = (): Keys => (usesTokens ? (readJsonObject(KEY_FILE) as Keys) : {});
  const manage = async (path: string): Promise<unknown> =>
    management.get(path, keys().management?.key);

  const { models } = (await poll(() => manage('/models'))) as { models: { modelName: string }[] };
  if (models.length < frontend.requested) {
    console.error(
      `warning: --models named ${frontend.requested}, and ${models.length} registered. The cause is in the log above.`,
    );
  }
  const start = performance.now();
  const served: Served[] = [];
  for (const { modelName: name } of models) {
    // The frontend listens while its workers are still loading.
    const { ready, modelVersion } = await poll(async () => {
      const [{ workers, startupTimeout, modelVersion }] = (await manage(`/models/${name}`)) as [
        Description,
      ];
      const ready = workers.find(({ status }) => status === 'READY');
      const isLate = performance.now() - start > startupTimeout * 1000;
      return ready || isLate || workers.every(({ pid }) => hasEnded(pid))
        ? { ready, modelVersion }
        : undefined;
    });
    if (!ready)
      console.error(
        `warning: ${name} has no worker that is ready. The cause is in the model log above.`,
      );
    const dir = ready && !hasEnvelope ? shim.modelDirOf(ready.pid) : undefined;
    const openAiVersion = dir && servesOpenAi(dir) ? modelVersion : undefined;
    served.push({ name, sample: dir ? sampleFlags(dir) : undefined, openAiVersion });
  }
  const token = keys().inference?.key;
  const authorization = token ? ['-H', `Authorization: Bearer ${token}`] : [];
  return usageLines(inference.url.origin, served, [...inference.curlFlags, ...authorization]);
}

/** A failure means that the frontend is not listening yet, or that the keys are an earlier server's. */
async function poll<Value>(attempt: () => Promise<Value | undefined>): Promise<Value> {
  for (;;) {
    const value = await attempt().catch(() => undefined);
    if (value !== undefined) return value;
    await sleep(POLL_MS, undefined, { ref: false });
  }
}

/** The frontend shows -1 until a worker has told its id. */
function hasEnded(pid: number): boolean {
  try {
    return pid > 0 && !process.kill(pid, 0);
  } catch {
    return true;
  }
}
