// MiniLM over HTTP, beside the Python worker, LitServe and mosec.

import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { scratchFolder } from '../../src/tools/models/archive/scratch.js';
import { checkEmbeddings, parsed } from '../agreement.js';
import { sendAll, type Outcome } from '../clients.js';
import { warmFrontend } from '../frontend-load.js';
import { BATCHING, batches, miniLm, mixedLoad, pythonMiniLm } from '../minilm.js';
import { packNode } from '../models.js';
import { CLOSE_ROUNDS, column, race, type Findings, type Row } from '../race.js';
import { Server } from '../servers.js';
import { outputOf, PEERS, python } from '../setup.js';

export async function embeddings(): Promise<Findings> {
  const bucket = bestBucket();
  const frontend = await warmFrontend([
    packNode('minilm', [miniLm()], BATCHING),
    pythonMiniLm('padding', 'embed_handler.py', { bucket: BATCHING.batchSize }),
    pythonMiniLm('sorting', 'embed_handler.py', { bucket }),
  ]);
  const args = [miniLm(), bucket, BATCHING.batchSize, BATCHING.maxBatchDelay].map(String);
  const sample = String(mixedLoad.bodies[0]);
  const litServe = await Server.script('embed_litserve.py', args, '/predict', sample);
  const mosec = await Server.script('embed_mosec.py', args, '/inference', sample);

  const trials = {
    ours: () => sendAll(frontend, 'minilm', mixedLoad),
    padding: () => sendAll(frontend, 'padding', mixedLoad),
    sorting: () => sendAll(frontend, 'sorting', mixedLoad),
    litServe: () => sendAll(litServe, '', mixedLoad),
    mosec: () => sendAll(mosec, '', mixedLoad),
  };
  const expected = parsed<number[]>((await trials.ours()).answers);
  for (const [name, trial] of Object.entries(trials))
    checkEmbeddings(name, expected, parsed((await trial()).answers));
  const { padding: pads, ...sorters } = trials;
  const far = await race('MiniLM, padding', { ours: trials.ours, padding: pads });
  const close = await race('MiniLM, sorting', sorters, CLOSE_ROUNDS);
  for (const server of [frontend, litServe, mosec]) server.stop();

  const row = (ours: Outcome[], against: string, theirs: Outcome[], target: number): Row => ({
    work: `MiniLM, ${mixedLoad.clients} clients`,
    unit: 'requests/s',
    better: 'more',
    ours: column(ours, 'perSecond'),
    against,
    theirs: column(theirs, 'perSecond'),
    target,
  });
  const padding = row(far.ours, 'Python worker, padding to the longest', far.padding, 2);
  const p99 = { ours: column(far.ours, 'p99'), theirs: column(far.padding, 'p99') };
  const sorts = `sorting into runs of ${bucket}`;
  return {
    rows: [
      padding,
      { ...padding, unit: 'p99 ms', better: 'less', target: 1, ...p99 },
      row(close.ours, `Python worker, ${sorts}`, close.sorting, 1),
      row(close.ours, `LitServe, ${sorts}`, close.litServe, 1),
      row(close.ours, `mosec, ${sorts}`, close.mosec, 1),
    ],
  };
}

function bestBucket(): number {
  const file = join(scratchFolder(), 'batches.json');
  writeFileSync(file, JSON.stringify(batches.slice(0, 5)));
  return Number(outputOf(python.executable, '-B', join(PEERS, 'best_bucket.py'), miniLm(), file));
}
