// Echo through the real frontend: the worker's gain, and apart from it the gain of `start`'s tuning.

import autocannon from 'autocannon';
import { checkSame, parsed } from '../agreement.js';
import { sendAll } from '../clients.js';
import { echoModels, kilobyteOfJson } from '../echo.js';
import type { Model } from '../models.js';
import { race, type Findings, type Row } from '../race.js';
import { Server } from '../servers.js';

const CLIENTS = 64;
/** The JVM compiles for this long, on the same cores. */
const WARM_UP_SECONDS = 20;
const TRIAL_SECONDS = 3;

export async function frontend(): Promise<Findings> {
  const { ours, theirs } = echoModels({ batchSize: 32, maxBatchDelay: 10 });
  const tuned = await Server.frontend('tuned', [ours, theirs]);
  const stock = await Server.frontend('stock', [ours, theirs]);
  const body = kilobyteOfJson();
  for (const server of [tuned, stock]) {
    for (const model of [theirs, ours]) {
      const load = { bodies: [body], contentType: 'application/json', clients: 1 };
      const { answers } = await sendAll(server, model.name, load);
      checkSame(model.name, parsed(answers), [JSON.parse(body)]);
      await rate(server, model, body, model === ours ? WARM_UP_SECONDS : TRIAL_SECONDS);
    }
  }
  const rates = await race('Echo through the frontend', {
    tunedOurs: () => rate(tuned, ours, body),
    tunedTheirs: () => rate(tuned, theirs, body),
    stockOurs: () => rate(stock, ours, body),
    stockTheirs: () => rate(stock, theirs, body),
  });
  tuned.stop();
  stock.stop();

  const row = (work: string, own: number[], against: string, other: number[]): Row => ({
    work: `Echo through the ${work} frontend`,
    unit: 'requests/s',
    better: 'more',
    ours: own,
    against,
    theirs: other,
  });
  return {
    rows: [
      {
        ...row('tuned', rates.tunedOurs, 'Python worker, same frontend', rates.tunedTheirs),
        target: 3,
      },
      row('tuned', rates.tunedOurs, 'This worker, stock frontend', rates.stockOurs),
      row('stock', rates.stockOurs, 'Python worker, stock frontend', rates.stockTheirs),
    ],
  };
}

function rate(
  server: Server,
  model: Model,
  body: string,
  duration = TRIAL_SECONDS,
): Promise<number> {
  return server.awake(async () => {
    const result = await autocannon({
      url: server.url + model.name,
      method: 'POST',
      headers: { 'Content-Type': 'application/json' },
      body,
      connections: CLIENTS,
      duration,
    });
    if (result.errors + result.non2xx > 0)
      throw new Error(`${model.name}: ${result.errors} errors, and ${result.non2xx} refusals`);
    return result['2xx'] / result.duration;
  });
}
