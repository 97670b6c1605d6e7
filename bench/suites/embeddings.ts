// MiniLM over HTTP, beside the Python worker, LitServe and mosec.

import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { scratchFolder } from '../../src/archive/scratch.js';
import { checkEmbeddings, parsed } from '../agreement.js';
import { sendAll } from '../clients.js';
import { BATCHING, batches, miniLm, mixedLoad, pythonMiniLm } from '../minilm.js';
import { packNode } from '../models.js';
import { column, race, type Findings, type Row } from '../race.js';
import { Server } from '../servers.js';
import { outputOf, PEERS, python } from '../setup.js';

export async function embeddings(): Promise<Findings> {
  const bucket = bestBucket();
  const frontend = await Server.frontend('tuned', [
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
  const results = await race('MiniLM', trials);
  for (const server of [frontend, litServe, mosec]) server.stop();

  const row = (peer: keyof typeof trials, against: string, target: number): Row => ({
    work: 'MiniLM, 64 clients',
    unit: 'requests/s',
    better: 'more',
    ours: column(results.ours, 'perSecond'),
    against,
    theirs: column(results[peer], 'perSecond'),
    target,
  });
  const padding = row('padding', 'Python worker, padding to the longest', 2);
  const sorts = `sorting into runs of ${bucket}`;
  return {
    rows: [
      padding,
      {
        ...padding,
        unit: 'p99 ms',
        better: 'less',
        ours: column(results.ours, 'p99'),
        theirs: column(results.padding, 'p99'),
        target: 1,
      },
      row('sorting', `Python worker, ${sorts}`, 1),
      row('litServe', `LitServe, ${sorts}`, 1),
      row('mosec', `mosec, ${sorts}`, 1),
    ],
  };
}

function bestBucket(): number {
  const file = join(scratchFolder(), 'batches.json');
  writeFileSync(file, JSON.stringify(batches.slice(0, 5)));
  return Number(outputOf(python.executable, '-B', join(PEERS, 'best_bucket.py'), miniLm(), file));
}
