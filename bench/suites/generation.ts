// distilgpt2 over HTTP, with answers of uneven lengths.

import { checkSame, parsed } from '../agreement.js';
import { sendAll } from '../clients.js';
import { warmFrontend } from '../frontend-load.js';
import { nodeGpt, prompts, pythonGpt } from '../gpt.js';
import { race, type Findings, type Row } from '../race.js';

const BATCHING = { batchSize: 8, maxBatchDelay: 10 };
const REQUESTS = 24;

export async function generation(): Promise<Findings> {
  const frontend = await warmFrontend([
    nodeGpt({ ...BATCHING, continuousBatching: true }),
    pythonGpt(false, BATCHING),
    pythonGpt(true, BATCHING),
  ]);
  const { bodies, tokens } = prompts(REQUESTS);
  const load = { bodies, contentType: 'application/json', clients: BATCHING.batchSize };
  const expected = parsed((await sendAll(frontend, 'gpt', load)).answers);
  for (const name of ['gpt_per_request', 'gpt_per_batch'])
    checkSame(name, expected, parsed((await sendAll(frontend, name, load)).answers));

  const rate = (name: string) => async (): Promise<number> =>
    ((await sendAll(frontend, name, load)).perSecond * tokens) / REQUESTS;
  const { ours, perRequest, perBatch } = await race('distilgpt2', {
    ours: rate('gpt'),
    perRequest: rate('gpt_per_request'),
    perBatch: rate('gpt_per_batch'),
  });
  frontend.stop();

  const row = (against: string, theirs: number[], target: number): Row => ({
    work: `distilgpt2, ${load.clients} clients`,
    unit: 'tokens/s',
    better: 'more',
    ours,
    against: `Python worker with eager PyTorch, \`generate\` per ${against}`,
    theirs,
    target,
  });
  return { rows: [row('request', perRequest, 3), row('batch', perBatch, 1)] };
}
