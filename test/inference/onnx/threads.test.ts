import { expect, test } from 'vitest';
import { planThreads } from '../../../src/inference/onnx/threads.js';

test.each([
  // The frontend's default is a worker for each core.
  [{}, undefined, 8, false],
  [{ threads: 2 }, undefined, 2, false],
  [{}, 1, 8, true],
  [{}, 3, 2, true],
  [{ threads: 4 }, 3, 4, false],
  [{}, 16, 1, false],
  [{ spin: false }, 1, 8, false],
  [{ spin: true }, undefined, 8, true],
])(
  '%j with %s workers on 8 cores has %i threads; spinning: %s',
  (settings, workers, threads, spins) => {
    const plan = planThreads(settings, workers, 8);
    expect([plan.threads, plan.waiting.allow_spinning !== '0']).toEqual([threads, spins]);
  },
);
