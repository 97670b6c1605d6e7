// Downloads one file of one commit. The library's downloadFileToCacheDir neither resumes nor checks a
// file, prints on stdout, and lets two processes write to the same partial file.

import { createHash } from 'node:crypto';
import { createReadStream, createWriteStream, statSync } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import { HubFailure, PassingFailure, withRetries } from './failures.js';
import type { HubFile } from './listing.js';
import { DownloadProgress } from './progress.js';
import { request } from './request.js';
import { hubUrl } from './settings.js';

const sizeOf = (path: string): number => statSync(path, { throwIfNoEntry: false })?.size ?? 0;

/** Returns its hash. @param path A new file. */
export async function download(
  id: string,
  commit: string,
  file: HubFile,
  path: string,
): Promise<string> {
  const name = file.name.split('/').map(encodeURIComponent).join('/');
  const url = `${hubUrl()}/${id}/resolve/${commit}/${name}`;
  const progress = new DownloadProgress(`${id}/${file.name}`, file.size);
  let furthest = 0;
  await withRetries(async () => {
    try {
      await fetchRest(url, file.size, path, progress);
    } catch (failure) {
      const had = sizeOf(path);
      if (failure instanceof PassingFailure && had > 0) {
        failure.message += `, with ${had} of ${file.size} bytes fetched`;
        failure.madeProgress = had > furthest;
        furthest = Math.max(furthest, had);
      }
      if (failure instanceof HubFailure) throw failure;
      throw new Error(`Cannot fetch ${id}/${file.name}: ${(failure as Error).message}`, {
        cause: failure,
      });
    } finally {
      progress.clear();
    }
  });
  const hash = await hashIfIntact(path, file);
  if (hash) return hash;
  throw new HubFailure(
    `${url} sent a file that does not have the size and hash that the hub lists`,
  );
}

async function fetchRest(
  url: string,
  size: number,
  path: string,
  progress: DownloadProgress,
): Promise<void> {
  const had = sizeOf(path);
  if (had > 0 && had >= size) return;
  const range = had > 0 ? { range: `bytes=${had}-` } : undefined;
  const { status, body } = await request(url, 'HF_HUB_DOWNLOAD_TIMEOUT', range);
  // A server may ignore the range, and send it all.
  let bytes = status === 206 ? had : 0;
  let failure: HubFailure | undefined;
  async function* counted(): AsyncGenerator<Uint8Array> {
    try {
      for await (const chunk of body) {
        progress.show((bytes += chunk.length));
        yield chunk;
        if (bytes > size) return;
      }
    } catch (error) {
      // Thrown from here, it would lose what is not yet written, and leave the file's size in doubt.
      failure = error as HubFailure;
    }
  }
  await pipeline(counted(), createWriteStream(path, { flags: status === 206 ? 'a' : 'w' }));
  if (failure) throw failure;
  if (bytes < size) throw new PassingFailure(`${url} ended early`);
}

/** The hash that names it in the cache, unless it differs from what the hub lists. */
export async function hashIfIntact(
  path: string,
  { size, hash }: HubFile,
): Promise<string | undefined> {
  if (sizeOf(path) !== size) return undefined;
  const digest =
    hash?.length === 40 ? createHash('sha1').update(`blob ${size}\0`) : createHash('sha256');
  for await (const chunk of createReadStream(path)) digest.update(chunk as Buffer);
  const found = digest.digest('hex');
  return found === (hash ?? found) ? found : undefined;
}
