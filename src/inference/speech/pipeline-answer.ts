// A transcript in the shape of Transformers' pipeline. That sees only the tokens, and guesses where a
// window began from a time that is earlier than the last, so its times are worked out in its way.

import type { Listener, Transcript } from './transcribe.js';

/** In a timestamp's steps. Every published Whisper has this window. */
const ASSUMED_WINDOW = 1500;

interface Chunk {
  timestamp: [start: number | null, end: number | null];
  ids: number[];
}

export async function pipelineAnswer(
  { segments }: Transcript,
  showsTimes: boolean,
  listener: Listener,
): Promise<object> {
  const ids = segments.flatMap((segment) => segment.ids);
  const chunks = await Promise.all(
    chunksOf(ids, listener).map(async ({ timestamp, ids: own }) => ({
      timestamp,
      text: await listener.tokenizer.decode(own),
    })),
  );
  return { text: chunks.map(({ text }) => text).join(''), ...(showsTimes && { chunks }) };
}

function chunksOf(ids: readonly number[], { whisper, tokenizer }: Listener): Chunk[] {
  const { firstTimestampId: first, seconds } = whisper;
  const isTime = (at: number): boolean => (ids[at] as number) >= first;
  const chunks: Chunk[] = [];
  let chunk: Chunk = { timestamp: [null, null], ids: [] };
  /** In a timestamp's steps. */
  let [offset, last, beforeLast] = [0, 0, 0];
  ids.forEach((id, at) => {
    if (!isTime(at)) return void (tokenizer.spelledTokenOf(id) && chunk.ids.push(id));
    if (id - first < last) {
      const wasWhole = at >= 2 && !(isTime(at - 1) && isTime(at - 2));
      if (!wasWhole) last = beforeLast;
      offset += wasWhole ? ASSUMED_WINDOW : beforeLast;
    }
    [beforeLast, last] = [last, id - first];
    const time = Number(((offset + last) * seconds).toFixed(2));
    if ((chunk.timestamp[0] ??= time) === time) return;
    chunk.timestamp[1] = time;
    chunks.push(chunk);
    chunk = { timestamp: [null, null], ids: [] };
  });
  return chunk.ids.length > 0 ? [...chunks, chunk] : chunks;
}
