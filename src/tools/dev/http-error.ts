import type { ServerResponse } from 'node:http';

/** An error in the frontend's shape. `type` is the name of the Java exception that it would show. */
export class HttpError extends Error {
  constructor(
    readonly code: number,
    readonly type: string,
    message: string,
  ) {
    super(message);
  }
}

export function sendJson(response: ServerResponse, status: number, body: unknown): void {
  const text = `${JSON.stringify(body, null, 2)}\n`;
  response.writeHead(status, {
    'content-type': 'application/json',
    'content-length': Buffer.byteLength(text),
  });
  response.end(text);
}

export function sendError(response: ServerResponse, { code, type, message }: HttpError): void {
  // After a chunk, all that is left is to show the client that the stream did not end well.
  if (response.headersSent) response.destroy();
  else sendJson(response, code, { code, type, message });
}
