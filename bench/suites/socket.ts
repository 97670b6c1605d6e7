import { randomBytes } from 'node:crypto';
import { kilobyteOfJson, roundTrips } from '../echo.js';
import type { Findings } from '../race.js';

export async function socket(): Promise<Findings> {
  const body = kilobyteOfJson();
  const rows = await roundTrips([
    { work: 'Round trip: 1 KB of JSON', body, batchSize: 1, target: 3.5 },
    { work: 'Round trip: 32 of those', body, batchSize: 32, target: 6 },
    { work: 'Round trip: 4 MB of bytes', body: randomBytes(2 ** 22), batchSize: 1, target: 1 },
  ]);
  return { rows };
}
