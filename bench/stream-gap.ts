// How long a running stream stalls while a long prompt is read.

import { setTimeout as sleep } from 'node:timers/promises';
import { continuing } from './generators.js';
import type { Server } from './servers.js';

const CHUNKS_BEFORE = 8;
/** Enough to outlast the long prompt. The client then leaves. */
const STREAM_TOKENS = 1000;
const LEAVING_MS = 500;

/** In milliseconds: the longest wait for a chunk, and the time from sending `long` until its first token. */
export function gapWhileJoining(
  server: Server,
  path: string,
  { short, long }: Record<'short' | 'long', string>,
): Promise<Record<'gap' | 'whole', number>> {
  const post = async (body: object): Promise<Response> => {
    const headers = { 'Content-Type': 'application/json' };
    const response = await fetch(server.url + path, {
      method: 'POST',
      headers,
      body: JSON.stringify(body),
    });
    if (!response.ok) throw new Error(`${path} said ${response.status}: ${await response.text()}`);
    return response;
  };
  return server.awake(async () => {
    const stream = (
      await post({ ...continuing(short, STREAM_TOKENS), stream: true })
    ).body?.getReader();
    const nextChunk = async (): Promise<number> => {
      if ((await stream?.read())?.done === false) return performance.now();
      throw new Error('The stream ended before the long prompt was answered');
    };
    for (let chunk = 0; chunk < CHUNKS_BEFORE; chunk++) await nextChunk();

    const start = performance.now();
    const figures = { gap: 0, whole: 0 };
    const join = async (): Promise<void> => {
      await (await post(continuing(long, 1))).text();
      figures.whole = performance.now() - start;
    };
    const watch = async (): Promise<void> => {
      for (let last = start; figures.whole === 0;) {
        const now = await nextChunk();
        [figures.gap, last] = [Math.max(figures.gap, now - last), now];
      }
    };
    await Promise.all([join(), watch()]);
    await stream?.cancel();
    await sleep(LEAVING_MS);
    return figures;
  });
}
