// Whisper writes times as tokens, in pairs: where one segment ends, and where the next begins.

import type { Processor } from '../generation/logits-processors.js';
import type { Whisper } from './whisper.js';

/** Keeps the times paired and in order. It only bans, and adding a constant to the scores changes no ban. */
export function timestampRules(whisper: Whisper, endId: number): Processor {
  const { firstTimestampId: first, latestFirstTimestamp } = whisper;
  return (scores, { ids, startLength }) => {
    const ban = (from: number, to?: number): unknown => scores.fill(-Infinity, from, to);
    const count = ids.length - startLength;
    const isTime = (back: number): boolean => (ids.at(-back) as number) >= first;
    const endsWithTime = count >= 1 && isTime(1);
    const endsSegment = endsWithTime && count >= 2 && !isTime(2);
    const latest = ids.findLast((id, at) => at >= startLength && id >= first);

    ban(first - 1, first);
    if (endsSegment) ban(0, endId);
    else if (endsWithTime) ban(first);
    if (latest !== undefined) ban(first, endsSegment ? latest : latest + 1);
    if (count === 0) {
      ban(0, first);
      ban(first + latestFirstTimestamp + 1);
    }
    if (!anyAtLeast(scores, first, logTotalFrom(scores, first))) ban(0, first);
  };
}

function logTotalFrom(scores: Float32Array, first: number): number {
  let [highest, total] = [-Infinity, 0];
  for (let id = first; id < scores.length; id++) highest = Math.max(highest, scores[id] as number);
  if (highest === -Infinity) return highest;
  for (let id = first; id < scores.length; id++)
    total += Math.exp((scores[id] as number) - highest);
  return highest + Math.log(total);
}

function anyAtLeast(scores: Float32Array, end: number, bar: number): boolean {
  for (let id = 0; id < end; id++) if ((scores[id] as number) >= bar) return true;
  return false;
}

/** Its times are in frames, from the start of its window. */
export interface Span {
  from: number;
  to: number;
  /** With the times. */
  ids: number[];
}

/**
 * Splits a window's tokens, and says how many of its frames they cover. A last segment that has no
 * end is dropped, and the next window begins where it began.
 *
 * @param frames How many of the window's frames are the recording's.
 */
export function spansOf(
  ids: readonly number[],
  frames: number,
  { firstTimestampId: first, framing, sourceLength }: Whisper,
): { spans: Span[]; covered: number } {
  const isTime = (at: number): boolean => (ids[at] ?? -1) >= first;
  const frameAt = (at: number): number =>
    (((ids[at] as number) - first) * framing.window) / sourceLength;
  const ends = [...ids.keys()].filter((at) => isTime(at - 1) && isTime(at));
  if (ends.length === 0) {
    const last = ids.findLastIndex((id) => id >= first);
    const to = (last >= 0 && frameAt(last)) || frames;
    return { spans: [{ from: 0, to, ids: [...ids] }], covered: frames };
  }
  const isWhole = isTime(ids.length - 1) && !isTime(ids.length - 2);
  if (isWhole) ends.push(ids.length);
  const spans = ends.map((end, index): Span => {
    const start = ends[index - 1] ?? 0;
    const keepsNextStart = !isWhole && index === ends.length - 1;
    const from = isTime(start) ? frameAt(start) : 0;
    return { from, to: frameAt(end - 1), ids: ids.slice(start, keepsNextStart ? end + 1 : end) };
  });
  // Python would read the same window for ever if it covered nothing.
  return { spans, covered: (!isWhole && spans.at(-1)?.to) || frames };
}
