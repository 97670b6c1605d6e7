import type { Tally } from '../../sdk/handler/observer.js';
import type { Scheduled } from './job.js';

/** Has the scheduler count for these sequences, and gives the function that adds that up. */
export function startTally(sequences: readonly Scheduled[]): () => Tally {
  for (const sequence of sequences) sequence.progress = { tokens: 0, firstAt: 0 };
  return () => tallyOf(sequences);
}

/** A prompt counts once, however many texts are drawn from it. One that was never read to its end does not count. */
function tallyOf(sequences: readonly Scheduled[]): Tally {
  const tally: Tally = {
    promptTokens: 0,
    cachedTokens: 0,
    generatedTokens: 0,
    firstTokenAt: undefined,
  };
  const counted = new Set<object>();
  for (const { prompt, reused = 0, progress } of sequences) {
    if (!progress?.tokens) continue;
    tally.generatedTokens += progress.tokens;
    tally.firstTokenAt = Math.min(tally.firstTokenAt ?? Infinity, progress.firstAt);
    // A recording's ids are not tokens.
    if (prompt.features || counted.has(prompt)) continue;
    counted.add(prompt);
    tally.promptTokens += prompt.ids.length;
    tally.cachedTokens += reused;
  }
  return tally;
}
