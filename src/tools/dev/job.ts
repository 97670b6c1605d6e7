import type { ServerResponse } from 'node:http';
import type { InferenceRequest, InferenceResponse } from '../../../protocol/messages.js';
import { streamsOn } from '../worker-client/batch.js';
import { HttpError, sendError } from './http-error.js';

/** A request that waits for a worker's answer. */
export interface Job {
  request: InferenceRequest;
  /** The frontend sends a describe request in a batch of its own. */
  alone?: boolean;
  /** Whether its client is still there. */
  isOpen(): boolean;
  /** Resolves when the client has taken it. */
  respond(response: InferenceResponse): Promise<void>;
  fail(code: number, message: string): void;
}

export function workerError(code: number, message: string): HttpError {
  return new HttpError(code === 413 ? 507 : code, 'InternalServerException', message);
}

export function httpJob(request: InferenceRequest, client: ServerResponse): Job {
  return {
    request,
    isOpen: () => !client.destroyed,
    fail(code, message) {
      if (!client.writableEnded) sendError(client, workerError(code, message));
    },
    async respond(response) {
      if (client.destroyed || client.writableEnded) return;
      const more = streamsOn(response);
      if (!client.headersSent) {
        if (response.contentType) client.setHeader('content-type', response.contentType);
        for (const [name, value] of response.headers) client.setHeader(name, value);
        if (more === undefined) client.setHeader('content-length', response.body.length);
        client.writeHead(response.status, response.phrase || undefined);
      }
      if (!more) client.end(response.body);
      else if (!client.write(response.body)) await drainOf(client);
    },
  };
}

function drainOf(client: ServerResponse): Promise<void> {
  return new Promise((resolve) => {
    const done = (): void => {
      client.off('drain', done).off('close', done);
      resolve();
    };
    client.on('drain', done).on('close', done);
  });
}
