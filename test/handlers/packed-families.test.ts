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

// A search skips the tokens that the graph scored low.
test.each([1, 3])('with %i beam(s), a setting can lift any token to the top', async (beams) => {
  const worker = await servePacked('t5');
  const tokens = [5, 70, 140, 200, 258];
  const requests = tokens.map((token) =>
    askForTokens({
      inputs: 'a river',
      parameters: {
        num_beams: beams,
        max_new_tokens: 3,
        sequence_bias: [[[token], 100]],
        forced_eos_token_id: token - 1,
      },
    }),
  );
  expect(await staggeredAnswers(worker, requests, 0)).toEqual(
    tokens.map((token) => pythonIds({ ids: [0, token, token, token - 1] })),
  );
});
