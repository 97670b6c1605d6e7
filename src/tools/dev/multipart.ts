// From a multipart body to the parameters that the frontend would make of it.

import { once } from 'node:events';
import { buffer } from 'node:stream/consumers';
import { MIMEType } from 'node:util';
import { Dicer } from '@fastify/busboy';
import type { Parameter } from '../../../protocol/messages.js';
import { HttpError } from './http-error.js';

type PartHeaders = Partial<Record<string, string[]>>;

export async function multipartFields(body: Buffer, contentType: string): Promise<Parameter[]> {
  const parts = await partsOf(body, contentType).catch((error: unknown) => {
    const message = `Invalid multipart body: ${(error as Error).message}`;
    throw new HttpError(400, 'BadRequestException', message);
  });
  return parts.map(({ headers, value }, index) => {
    // A disposition has a media type's syntax, but for the slash.
    const [disposition = ''] = headers['content-disposition'] ?? [];
    const params = /^form-data\s*;/i.test(disposition)
      ? new MIMEType(`part/${disposition}`).params
      : undefined;
    const name = params?.get('name');
    if (!params || !name) {
      const message = `Part ${index + 1} of the multipart body has no name. Give it the header Content-Disposition: form-data; name="data"`;
      throw new HttpError(500, 'ErrorDataDecoderException', message);
    }
    const [type] = headers['content-type']?.[0]?.split(';') ?? [];
    const isFile = params.has('filename') || params.has('filename*');
    return {
      name: Buffer.from(name, 'latin1').toString(),
      contentType: isFile ? type?.trim() || 'application/octet-stream' : '',
      value,
    };
  });
}

/** Busboy itself would report a part with no content type as `text/plain`, so this uses its splitter. */
async function partsOf(
  body: Buffer,
  contentType: string,
): Promise<{ headers: PartHeaders; value: Buffer }[]> {
  const boundary = new MIMEType(contentType).params.get('boundary');
  if (!boundary) throw new Error('its content type names no boundary');
  const parts: { headers: PartHeaders; value: Promise<Buffer> }[] = [];
  const splitter = new Dicer({ boundary }).on('part', (part) => {
    // The splitter reports a part's error too.
    const value = buffer(part).catch(() => Buffer.alloc(0));
    part.on('header', (headers) => parts.push({ headers, value }));
  });
  // It may finish before `end` returns.
  const finished = once(splitter, 'finish');
  splitter.end(body);
  await finished;
  return Promise.all(parts.map(async ({ headers, value }) => ({ headers, value: await value })));
}
