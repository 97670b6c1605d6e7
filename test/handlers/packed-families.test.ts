// Each family that has a packed graph gives Transformers' tokens, greedy and with beams, however its requests meet.

import { expect, test } from 'vitest';
import { askForTokens, staggeredAnswers } from '../support/generation.js';
import { PACKED, pythonIds, servePacked } from '../support/packed.js';

test.each(Object.keys(PACKED))('%s', async (type) => {
  const { cases } = PACKED[type];
  const [requests, answers] = [cases.map(askForTokens), cases.map(pythonIds)];
  expect(new Set(cases.map(({ parameters }) => parameters.num_beams))).toEqual(new Set([1, 3]));
  const worker = await servePacked(type);

  expect(await staggeredAnswers(worker, requests, 0), 'batched').toEqual(answers);
  expect(await staggeredAnswers(worker, requests, 2), 'joining').toEqual(answers);
  for (const [index, request] of requests.entries())
    expect(await staggeredAnswers(worker, [request], 0), 'alone').toEqual([answers[index]]);
});
