// The models are tiny, so that the time is the handler's own, and a step that grows faster than its input shows.
// It is among these tests because they run one at a time.

import sharp from 'sharp';
import { describe, expect, test } from 'vitest';
import { TASKS } from '../../handlers/catalogue.js';
import { notes } from '../support/audio.js';
import { modelOfTask, TASK_MODELS, tokenRows } from '../support/costly.js';
import { rest, serve } from '../support/worker.js';

/** Work that grows with the square of its input gives 100. The room above 10 is for an unsteady machine. */
const MOST_RATIO = 15;
const TRIES = 5;

const words = (count) => 'the cat '.repeat(count / 2);

/** Bodies of a given multiple of the usual size, for each way in which a task's request can grow. */
function waysToGrow({ handler, reads, cost }) {
  if (reads.kind === 'tensors') return { rows: (times) => tokenRows(20 * times, 32) };
  if (reads.kind === 'audio') return { seconds: (times) => notes(15 * times) };
  if (reads.kind === 'images') {
    const create = (times) => {
      const [width, height] = [640, 480].map((side) => Math.round(side * Math.sqrt(times)));
      return { width, height, channels: 3, background: '#4080c0' };
    };
    return {
      pixels: (times) =>
        sharp({ create: create(times) })
          .jpeg()
          .toBuffer(),
    };
  }
  const { parameters } = TASK_MODELS[handler].ordinary;
  const bodyOf = (count, length) => {
    const text = `${handler === 'fill_mask' ? '[MASK] ' : ''}${words(length)}`;
    if (handler === 'question_answering')
      return { question: Array(count).fill('who'), context: text };
    return { inputs: Array(count).fill(text), parameters };
  };
  const generates = cost.includes('newTokens');
  return {
    inputs: (times) => bodyOf(10 * times, 8),
    words: (times) => bodyOf(4, (generates ? 6 : 400) * times),
    ...(generates && {
      'new tokens': (times) => ({
        inputs: 'the cat',
        parameters: { ...parameters, max_new_tokens: 16 * times, min_new_tokens: 16 * times },
      }),
    }),
  };
}

describe.each(TASKS)('$handler', (task) => {
  test.each(Object.entries(waysToGrow(task)))(
    'takes about ten times as long at most, for ten times the %s',
    async (way, bodyOf) => {
      const node = { threads: 1, prefixCache: false };
      const worker = await serve(modelOfTask(task.handler, { node }));
      const bodies = [await bodyOf(1), await bodyOf(10)];
      const least = [Infinity, Infinity];
      for (let round = 0; round < TRIES; round++) {
        for (const [at, body] of bodies.entries()) {
          const [request, start] = [rest(body), performance.now()];
          const [response] = (await worker.frames(request)).at(-1).responses;
          least[at] = Math.min(least[at], performance.now() - start);
          expect(response.status, String(response.body)).toBe(200);
        }
      }
      const ratio = least[1] / least[0];
      process.stdout.write(`${task.handler}, ten times the ${way}: ${ratio.toFixed(1)}\n`);
      expect(ratio).toBeLessThan(MOST_RATIO);
    },
  );
});
