// How cost grows with batch size, body size and workers.

import { randomBytes } from 'node:crypto';
import { sendAll } from '../clients.js';
import { kilobyteOfJson, roundTrips } from '../echo.js';
import { BATCHING, embeddingRate, miniLm, mixedLoad } from '../minilm.js';
import { packNode, type Model } from '../models.js';
import { column, race, type Findings, type Row } from '../race.js';
import { Server } from '../servers.js';
import { threads } from '../setup.js';
import { residentMegabytes, Worker } from '../worker.js';

export async function growth(): Promise<Findings> {
  const json = kilobyteOfJson();
  const trips = await roundTrips([
    { work: 'Round trip: 8 bodies of 1 KB of JSON', body: json, batchSize: 8 },
    { work: 'Round trip: 128 of those', body: json, batchSize: 128 },
    {
      work: 'Round trip: 256 KB of JSON',
      body: `[${new Array(256).fill(json).join()}]`,
      batchSize: 1,
    },
    { work: 'Round trip: 16 KB of bytes', body: randomBytes(2 ** 14), batchSize: 1 },
    { work: 'Round trip: 256 KB of bytes', body: randomBytes(2 ** 18), batchSize: 1 },
  ]);
  return { rows: [...trips, await batchSizes(), ...(await workerCounts())] };
}

async function batchSizes(): Promise<Row> {
  const worker = await Worker.start(packNode('minilm', [miniLm()]));
  await embeddingRate(worker);
  const rates = await race('MiniLM by batch size', {
    ours: () => embeddingRate(worker),
    theirs: () => embeddingRate(worker, 1),
  });
  await worker.stop();
  const work = 'MiniLM in batches of 32';
  return { work, unit: 'texts/s', better: 'more', against: 'Batches of 1', ...rates };
}

async function workerCounts(): Promise<Row[]> {
  const [one, two, four] = [1, 2, 4].map((count) =>
    packNode(`workers_${count}`, [miniLm()], {
      ...BATCHING,
      minWorkers: count,
      maxWorkers: count,
      node: { threads: Math.max(1, Math.floor(threads / count)) },
    }),
  ) as [Model, Model, Model];
  const frontend = await Server.frontend('tuned', [one, two, four]);
  const trial = (model: Model) => async (): Promise<{ 'requests/s': number; MB: number }> => {
    const { perSecond } = await sendAll(frontend, model.name, mixedLoad);
    const workers = await frontend.awake(() => frontend.workersOf(model));
    return {
      'requests/s': perSecond,
      MB: workers.reduce((sum, { pid }) => sum + residentMegabytes(pid), 0),
    };
  };
  const trials = { one: trial(one), two: trial(two), four: trial(four) };
  for (const warmUp of Object.values(trials)) await warmUp();
  const results = await race('MiniLM by workers', trials);
  frontend.stop();
  return (['requests/s', 'MB'] as const).flatMap((unit) =>
    (['two', 'four'] as const).map((count) => ({
      work: `MiniLM on ${count} workers`,
      unit,
      better: unit === 'MB' ? 'less' : 'more',
      ours: column(results[count], unit),
      against: 'One worker',
      theirs: column(results.one, unit),
    })),
  );
}
