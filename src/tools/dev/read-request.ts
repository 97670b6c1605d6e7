// From an HTTP request to the message that the frontend would make of it.

import type { IncomingMessage } from 'node:http';
import { RequestHeaders } from '../../../protocol/headers.js';
import type { Parameter } from '../../../protocol/messages.js';
import { HttpError } from './http-error.js';
import { multipartFields } from './multipart.js';

/** The client's headers, in its own letter case, and those that the route adds. */
export function headersOf(
  { rawHeaders }: IncomingMessage,
  added: Record<string, string>,
): RequestHeaders {
  const headers = new Map<string, string>();
  for (let at = 0; at < rawHeaders.length; at += 2)
    headers.set(rawHeaders[at] ?? '', rawHeaders[at + 1] ?? '');
  return RequestHeaders.from(new Map([...headers, ...Object.entries(added)]));
}

export async function parametersOf(
  request: IncomingMessage,
  maxBytes: number,
): Promise<Parameter[]> {
  const body = await readBody(request, maxBytes);
  const [contentType = ''] = (request.headers['content-type'] ?? '').split(';');
  switch (contentType.toLowerCase()) {
    case 'application/x-www-form-urlencoded':
      return formFields(body.toString('latin1'));
    case 'multipart/form-data':
      return multipartFields(body, request.headers['content-type'] ?? '');
    default:
      return [{ name: 'body', contentType, value: body }];
  }
}

async function readBody(request: IncomingMessage, maxBytes: number): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  // An oversized body is read to its end, or the client would see a reset in place of the error.
  for await (const chunk of request as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size <= maxBytes) chunks.push(chunk);
  }
  if (size <= maxBytes) return Buffer.concat(chunks, size);
  throw new HttpError(
    413,
    'RequestEntityTooLarge',
    `The body is larger than ${maxBytes} bytes; see --max-request-size`,
  );
}

/** Like the frontend, drops a last field that has no `=`: so JSON sent as a form has no fields at all. */
export function formFields(form: string): Parameter[] {
  return form.split('&').flatMap((field, index, { length }) => {
    const at = (index < length - 1 ? `${field}=` : field).indexOf('=');
    if (at <= 0) return [];
    const name = unescaped(field.slice(0, at)).toString();
    return [{ name, contentType: '', value: unescaped(field.slice(at + 1)) }];
  });
}

/** To bytes, since a field need not be UTF-8. */
function unescaped(text: string): Buffer {
  const decoded = text
    .replaceAll('+', ' ')
    .replace(/%([\da-f]{2})/gi, (_, hex: string) => String.fromCharCode(parseInt(hex, 16)));
  return Buffer.from(decoded, 'latin1');
}
