// A model directory on a real worker, spoken to over the socket as the frontend does it.

import { taskOfHandler } from '../../../../handlers/catalogue.js';
import type { Task } from '../../../../handlers/task.js';
import { findHandlerFile, isPythonHandler } from '../../../formats/model-dir/handler-name.js';
import type { PreparedModel } from '../../models/prepare.js';
import { openSession, type SessionOptions } from '../../probe/session.js';
import { restRequest } from '../../worker-client/batch.js';
import type { Side } from '../side.js';

export interface WorkerSideOptions extends SessionOptions {
  /** For the report. By default, the model's name. */
  name?: string;
  /** Sent with every request. */
  headers?: Record<string, string>;
}

/** Resolves once the model has loaded. */
export async function workerSide(model: PreparedModel, options: WorkerSideOptions): Promise<Side> {
  const session = await openSession(model, { ...options, staggers: true });
  const { batchSize, asyncCommunication, handler: settings } = session.config;
  const task = builtInTask(model);
  return {
    name: options.name ?? model.name,
    batchSize: (!asyncCommunication && batchSize) || 1,
    task,
    threshold: task && typeof settings?.threshold === 'number' ? settings.threshold : undefined,
    async send(batch) {
      const outcomes = await session.send(
        batch.map(({ body, contentType }) => restRequest(body, contentType, options.headers)),
      );
      return outcomes.map(({ headers, ...rest }) => ({
        ...rest,
        contentType: headers['content-type'],
      }));
    },
    memory: () => session.peakMemory(),
    close: () => session.close(),
  };
}

/** A file of a built-in's name outranks the built-in, on both workers. */
function builtInTask({ dir, handler }: PreparedModel): Task | undefined {
  const [file = ''] = handler.split(':');
  return findHandlerFile(dir, file) || isPythonHandler(dir, file) ? undefined : taskOfHandler(file);
}
