// A model directory on a real worker, spoken to over the socket as the frontend does it.

import { taskOfHandler } from '../../../../handlers/catalogue.js';
import type { Task } from '../../../../handlers/task.js';
import { findHandlerFile, isPythonHandler } from '../../../formats/model-dir/handler-name.js';
import type { PreparedModel } from '../../models/prepare.js';
import { openSession, type SessionOptions } from '../../probe/session.js';
import { restRequest, within } from '../../worker-client/batch.js';
import type { Side } from '../side.js';

export interface WorkerSideOptions extends SessionOptions {
  /** For the report. By default, the model's name. */
  name?: string;
  /** Sent with every request. */
  headers?: Record<string, string>;
  /** Seconds for a whole batch, streams included. */
  timeout?: number;
}

/** A model's `responseTimeout` is for each chunk, so by itself it never ends a slow, endless stream. */
const TIMEOUTS_PER_STREAM = 5;

/** Resolves once the model has loaded. */
export async function workerSide(model: PreparedModel, options: WorkerSideOptions): Promise<Side> {
  const { name = model.name, headers, timeout } = options;
  const session = await openSession(model, {
    ...options,
    responseTimeout: timeout ? timeout + 1 : options.responseTimeout,
    staggers: true,
  });
  const { batchSize, asyncCommunication, responseTimeout, handler: settings } = session.config;
  const limit = timeout ?? TIMEOUTS_PER_STREAM * Math.max(responseTimeout ?? 0, 120);
  const task = builtInTask(model);
  let memory: number | undefined;
  const readMemory = (): number | undefined => (memory = session.peakMemory() ?? memory);
  return {
    name,
    batchSize: (!asyncCommunication && batchSize) || 1,
    task,
    threshold: task && typeof settings?.threshold === 'number' ? settings.threshold : undefined,
    async send(batch) {
      const requests = batch.map(({ body, contentType }) =>
        restRequest(body, contentType, headers),
      );
      try {
        const outcomes = await within('timeout', limit, session.send(requests));
        return outcomes.map(({ headers: own, ...rest }) => ({
          ...rest,
          contentType: own['content-type'],
        }));
      } catch (error) {
        // One that spins would slow the other side.
        readMemory();
        await session.close();
        throw error;
      }
    },
    memory: readMemory,
    close: () => session.close(),
  };
}

/** A file of a built-in's name outranks the built-in, on both workers. */
export function builtInTask({ dir, handler }: PreparedModel): Task | undefined {
  const [file = ''] = handler.split(':');
  return findHandlerFile(dir, file) || isPythonHandler(dir, file) ? undefined : taskOfHandler(file);
}
