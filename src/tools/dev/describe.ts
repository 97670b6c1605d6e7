// The management API's view of a model, with the fields that mean something here.

import type { InferenceRequest } from '../../../protocol/messages.js';
import { workerError } from './job.js';
import type { ServedModel } from './served-model.js';

export function describeModel(served: ServedModel): object {
  const { batchSize, maxBatchDelay, responseTimeout, mode } = served.batching;
  return {
    modelName: served.name,
    modelVersion: served.version,
    modelUrl: served.url,
    runtime: served.model.manifest.runtime ?? 'python',
    minWorkers: served.workers.length,
    maxWorkers: served.workers.length,
    batchSize,
    maxBatchDelay,
    responseTimeout,
    continuousBatching: mode === 'continuous',
    loadedAtStartup: true,
    workers: served.workers.map(({ process, startTime }, index) => ({
      id: String(9000 + index),
      startTime: startTime.toISOString(),
      status: process ? 'READY' : 'UNLOADING',
      pid: process?.pid ?? -1,
      gpu: false,
    })),
    jobQueueStatus: {
      remainingCapacity: served.queue.capacity - served.queue.length,
      pendingRequests: served.queue.length,
    },
  };
}

/** Asks a worker for the handler's own description. The frontend keeps it only if it is a JSON object. */
export function customizedMetadata(
  served: ServedModel,
  request: InferenceRequest,
): Promise<unknown> {
  return new Promise((resolve, reject) => {
    served.submit({
      request,
      alone: true,
      isOpen: () => true,
      fail: (code, message) => reject(workerError(code, message)),
      respond({ body }) {
        try {
          resolve(/^\s*\{/.test(body.toString()) ? JSON.parse(body.toString()) : undefined);
        } catch {
          resolve(undefined);
        }
        return Promise.resolve();
      },
    });
  });
}
