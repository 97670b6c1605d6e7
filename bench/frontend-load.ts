// Keeps a frontend as busy as it can be.

import autocannon from 'autocannon';
import { echoModels, kilobyteOfJson } from './echo.js';
import type { Model } from './models.js';
import { Server, type Frontend } from './servers.js';

const CLIENTS = 64;
const TRIAL_SECONDS = 3;
const WARM_UP_TRIALS = 12;

/**
 * A frontend with these models and our echo model, as it is after a while in production. A new JVM
 * spends some ten seconds of CPU on compiling, which would come out of whichever worker it served.
 */
export async function warmFrontend(
  models: Model[],
  kind: 'stock' | 'tuned' = 'tuned',
  trials = WARM_UP_TRIALS,
): Promise<Server & Frontend> {
  const { ours } = echoModels();
  const server = await Server.frontend(kind, [ours, ...models]);
  for (let trial = 0; trial < trials; trial++) await echoRate(server, ours);
  return server;
}

/** Requests per second. */
export function echoRate(server: Server, model: Model): Promise<number> {
  return server.awake(async () => {
    const result = await autocannon({
      url: server.url + model.name,
      method: 'POST',
      headers: { 'Content-Type': 'application/json' },
      body: kilobyteOfJson(),
      connections: CLIENTS,
      duration: TRIAL_SECONDS,
    });
    if (result.errors + result.non2xx > 0)
      throw new Error(`${model.name}: ${result.errors} errors, and ${result.non2xx} refusals`);
    return result['2xx'] / result.duration;
  });
}
