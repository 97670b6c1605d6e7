// Drives a generator with the cases that `generations` in test/fixtures/recipes/checkpoints.py writes.

import { again, json, rest, streamFlag } from './worker.js';

export const askForTokens = ({ inputs, parameters }) => ({
  inputs,
  parameters: { ...parameters, return_tensors: true },
});
export const askForText = ({ inputs, parameters }) => ({ inputs, parameters });
export const askForStream = ({ inputs, parameters }) => ({ inputs, parameters, stream: true });

export const pythonTokens = ({ startIds, newIds }) => [
  { generated_token_ids: [...startIds, ...newIds] },
];
export const pythonText = ({ text }) => [{ generated_text: text }];

/** The answers to one batch, from a worker without continuous batching. */
export const batched = async (worker, bodies) =>
  (await worker.predict(...bodies.map((body) => rest(body)))).responses.map(json);

/**
 * Drives continuous batching as the frontend does, and gives each request's chunks.
 * Request `n` arrives `n * gap` steps after the first.
 */
export async function staggered(worker, bodies, gap) {
  const requests = bodies.map((body) => rest(body));
  const chunks = new Map<string, string[]>(requests.map(({ id }) => [id, []]));
  const finished = new Set();
  for (let step = 0; finished.size < requests.length; step++) {
    const active = requests.flatMap((request, index) => {
      if (step < index * gap || finished.has(request.id)) return [];
      return step === index * gap ? request : again(request);
    });
    if (active.length === 0) continue;
    const { code, message, responses } = await worker.predict(...active);
    if (code !== 200) throw new Error(`Step ${step} failed with ${code}: ${message}`);
    for (const response of responses) {
      chunks.get(response.id).push(String(response.body));
      if (streamFlag(response) !== 'true') finished.add(response.id);
    }
  }
  return [...chunks.values()];
}

/** As `staggered`, for requests that are answered with JSON. */
export const staggeredAnswers = async (worker, bodies, gap) =>
  (await staggered(worker, bodies, gap)).map((chunks) => JSON.parse(chunks.join('')));
