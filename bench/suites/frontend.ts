// Echo through the real frontend: the worker's gain, and apart from it the gain of `start`'s tuning.

import { checkSame, parsed } from '../agreement.js';
import { sendAll } from '../clients.js';
import { echoModels, kilobyteOfJson } from '../echo.js';
import { echoRate, warmFrontend } from '../frontend-load.js';
import { race, type Findings, type Row } from '../race.js';

export async function frontend(): Promise<Findings> {
  const { ours, theirs } = echoModels();
  const tuned = await warmFrontend([theirs]);
  const stock = await warmFrontend([theirs], 'stock');
  const body = kilobyteOfJson();
  for (const server of [tuned, stock]) {
    for (const model of [theirs, ours]) {
      const load = { bodies: [body], contentType: 'application/json', clients: 1 };
      const { answers } = await sendAll(server, model.name, load);
      checkSame(model.name, parsed(answers), [JSON.parse(body)]);
    }
    await echoRate(server, theirs);
  }
  const rates = await race('Echo through the frontend', {
    tunedOurs: () => echoRate(tuned, ours),
    tunedTheirs: () => echoRate(tuned, theirs),
    stockOurs: () => echoRate(stock, ours),
    stockTheirs: () => echoRate(stock, theirs),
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
