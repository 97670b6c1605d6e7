import type { ServerResponse } from 'node:http';
import type { InferenceRequest, InferenceResponse } from '../../../protocol/messages.js';
import { streamsOn } from '../worker-client/batch.js';
import { HttpError, sendError } from './http-error.js';
import { Outbox } from './outbox.js';

/** A request that waits for a worker's answer. */
export interface Job {
  request: InferenceRequest;
  /** The frontend sends a describe request in a batch of its own. */
  alone?: boolean;
  /** Whether its client is still there. */
  isOpen(): boolean;
  /** Resolves when there is room for more, which is seldom later than at once. */
  respond(response: InferenceResponse): Promise<void>;
  fail(code: number, message: string): void;
}

export function workerError(code: number, message: string): HttpError {
  return new HttpError(code === 413 ? 507 : code, 'InternalServerException', message);
}

export function httpJob(request: InferenceRequest, client: ServerResponse): Job {
  const outbox = new Outbox(client);
  let isAnswered = false;
  return {
    request,
    isOpen: () => outbox.isOpen,
    fail(code, message) {
      if (!isAnswered) outbox.afterWriting(() => sendError(client, workerError(code, message)));
      isAnswered = true;
    },
    async respond(response) {
      if (isAnswered || !outbox.isOpen) return;
      const more = streamsOn(response);
      if (!client.headersSent) {
        if (response.contentType) client.setHeader('content-type', response.contentType);
        for (const [name, value] of response.headers) client.setHeader(name, value);
        if (more === undefined) client.setHeader('content-length', response.body.length);
        client.writeHead(response.status, response.phrase || undefined);
        if (more && response.body.length === 0) client.flushHeaders();
      }
      outbox.add(response.body);
      isAnswered = !more;
      if (isAnswered) outbox.afterWriting(() => client.end());
      await Outbox.room();
    },
  };
}
