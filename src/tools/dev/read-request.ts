// From an HTTP request to the message that the frontend would make of it.

import type { IncomingMessage } from 'node:http';
import { Busboy, type BusboyHeaders } from '@fastify/busboy';
import { RequestHeaders } from '../../../protocol/headers.js';
import type { Parameter } from '../../../protocol/messages.js';
import { HttpError } from './http-error.js';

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
      return multipartFields(body, request.headers as BusboyHeaders).catch((error: unknown) => {
        throw new HttpError(
          400,
          'BadRequestException',
          `Invalid multipart body: ${(error as Error).message}`,
        );
      });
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

/** Like the frontend, drops what has no `=`: so JSON sent as a form has no fields at all. */
export function formFields(form: string): Parameter[] {
  return form.split('&').flatMap((field) => {
    const at = field.indexOf('=');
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

function multipartFields(body: Buffer, headers: BusboyHeaders): Promise<Parameter[]> {
  return new Promise((resolve, reject) => {
    const parameters: Parameter[] = [];
    // Every part is read as a file, so that its bytes stay as they are.
    const parser = new Busboy({ headers, isPartAFile: () => true });
    parser.on('file', (name, stream, fileName: string | undefined, _encoding, mimeType) => {
      const parameter = {
        name,
        contentType: fileName === undefined ? '' : mimeType,
        value: Buffer.alloc(0),
      };
      parameters.push(parameter);
      const chunks: Buffer[] = [];
      stream.on('data', (chunk: Buffer) => chunks.push(chunk));
      stream.on('end', () => (parameter.value = Buffer.concat(chunks)));
      stream.on('error', reject);
    });
    parser.on('error', reject).on('finish', () => resolve(parameters));
    parser.end(body);
  });
}
