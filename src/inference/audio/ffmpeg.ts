// Any other container goes through ffmpeg, if it is on PATH.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, open, rm, type FileHandle } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Cost } from '../../sdk/handler/cost.js';
import { invalidInput } from '../../sdk/handler/errors.js';

/** A playlist is a format too, and would have ffmpeg read whatever it names. */
const CONTAINERS = 'aac,aiff,amr,asf,au,avi,caf,flac,matroska,mov,mp3,mpeg,mpegts,ogg,w64,wav,wv';
const OWN_FORMATS = 'WAV, MP3, FLAC and Ogg';
/** Longer than any decoder takes for its next samples. */
const STALL_MS = 10_000;
/** A batch's other requests wait for this one's next piece. */
const PATIENCE_MS = 50;

/**
 * While ffmpeg has nothing to give, the pieces are empty.
 *
 * @param container Its name, if the headers told it.
 */
export async function* throughFfmpeg(
  bytes: Uint8Array,
  rate: number,
  container: string | undefined,
  cost: Cost,
): AsyncGenerator<Float32Array> {
  const file = await unnamedFile(bytes);
  const input = ['-protocol_whitelist', 'file', '-format_whitelist', CONTAINERS, '-i', '/dev/fd/3'];
  const seconds = String(Math.min(cost.limitOf('audioSeconds') + 1, 2 ** 31));
  const output = ['-vn', '-t', seconds, '-ac', '1', '-ar', String(rate)];
  const child = spawn(
    'ffmpeg',
    ['-v', 'error', '-threads', '1', ...input, ...output, '-f', 'f32le', '-'],
    {
      stdio: ['ignore', 'pipe', 'pipe', file.fd],
    },
  );
  const ending = once(child, 'close').then(
    ([code]) => code as unknown,
    (error: unknown) => error,
  );
  let complaint = '';
  child.stderr?.on(
    'data',
    (text: Buffer) => (complaint = `${complaint}${text.toString()}`.slice(-300)),
  );
  const watch = (): NodeJS.Timeout => setTimeout(() => child.kill('SIGKILL'), STALL_MS);
  let timer = watch();
  try {
    let left = Buffer.alloc(0);
    for await (const chunk of withPauses(child.stdout as AsyncIterable<Buffer>)) {
      if (!chunk) {
        yield new Float32Array(0);
        continue;
      }
      clearTimeout(timer);
      const all = Buffer.concat([left, chunk]);
      const whole = all.length - (all.length % Float32Array.BYTES_PER_ELEMENT);
      left = all.subarray(whole);
      yield new Float32Array(new Uint8Array(all.subarray(0, whole)).buffer);
      timer = watch();
    }
    const ended = await ending;
    if (ended === 0) return;
    if (!(ended instanceof Error)) {
      const reason = complaint
        .trim()
        .split('\n')
        .at(-1)
        ?.replace(/^\/dev\/fd\/3: /, '');
      invalidInput(
        `the file is not a recording that can be decoded: ${reason || 'ffmpeg was stopped'}`,
      );
    }
    if ((ended as NodeJS.ErrnoException).code !== 'ENOENT') throw ended;
    invalidInput(
      `the file is ${container ? `${container}, and ` : ''}not one of ${OWN_FORMATS}. Other formats need ffmpeg on the server's PATH`,
    );
  } finally {
    clearTimeout(timer);
    child.kill('SIGKILL');
    await file.close();
  }
}

/** Gives undefined whenever the next chunk is slow to come. */
async function* withPauses(source: AsyncIterable<Buffer>): AsyncGenerator<Buffer | undefined> {
  const chunks = source[Symbol.asyncIterator]();
  try {
    for (let next = chunks.next(); ;) {
      const step = await Promise.race([next, sleep(PATIENCE_MS, undefined, { ref: false })]);
      if (step?.done) return;
      yield step?.value;
      if (step) next = chunks.next();
    }
  } finally {
    // It waits for a read that is under way, which ends only with ffmpeg.
    void chunks.return?.().catch(() => undefined);
  }
}

/** MP4 is read out of order, so a pipe will not do. Without a name, the file goes when this process does. */
async function unnamedFile(bytes: Uint8Array): Promise<FileHandle> {
  const folder = await mkdtemp(join(tmpdir(), 'torchserve-node-audio-'));
  const file = await open(join(folder, 'audio'), 'w+').finally(() =>
    rm(folder, { recursive: true }),
  );
  try {
    await file.write(bytes, 0, bytes.length, 0);
    return file;
  } catch (error) {
    await file.close();
    throw error;
  }
}
