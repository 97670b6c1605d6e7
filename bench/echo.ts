// The echo model, and what is sent to it.

import { packNode, packPython, type Model } from './models.js';
import { checkSame, parsed } from './agreement.js';
import { BASELINE_ROUNDS, race, type Row } from './race.js';
import { BASELINE } from './setup.js';
import { batchOf, Worker } from './worker.js';

const WARM_UP_MS = 1500;
const TRIAL_MS = 700;
const ROUNDS_PER_PAIR = 2;
const BATCHING = { batchSize: 32, maxBatchDelay: 10 };

let models: Record<'ours' | 'theirs', Model> | undefined;

/** A body as a search or a ranking service might get it, of exactly 1,024 bytes. */
export function kilobyteOfJson(): string {
  const record = {
    id: 'a81f3c52',
    user: { name: 'Ada', locale: 'en-GB', premium: true },
    tags: ['ferry', 'islands', 'timetable', 'winter'],
    features: Array.from({ length: 48 }, (_, at) => ((at * 7919 + 13) % 9973) / 1e4 + 1).map(
      (value) => Number(value.toFixed(4)),
    ),
    text: '',
  };
  const room = 1024 - JSON.stringify(record).length;
  const text = 'The ferry leaves at dawn, and reaches the islands by noon. '.repeat(20);
  return JSON.stringify({ ...record, text: text.slice(0, room) });
}

export function echoModels(): Record<'ours' | 'theirs', Model> {
  return (models ??= {
    ours: packNode('echo', ['--handler', 'bench/echo-handler.ts'], BATCHING),
    theirs: packPython('echo_python', 'echo_handler.py', BATCHING),
  });
}

export interface Trip {
  work: string;
  /** JSON if it is text. */
  body: Buffer | string;
  batchSize: number;
  target?: number;
}

/** Round trips at the socket, beside the Python worker's. */
export async function roundTrips(trips: Trip[]): Promise<Row[]> {
  const { ours, theirs } = echoModels();
  const rows: Row[] = [];
  for (const trip of trips) {
    rows.push({ ...(await beside(theirs, trip)), against: 'Python worker', target: trip.target });
    if (!BASELINE) continue;
    rows.push(await besideBaseline({ ...ours, program: BASELINE }, trip));
  }
  return rows;
}

/** Two processes of one build differ by several percent for as long as they live, so many are tried. */
async function besideBaseline(baseline: Model, trip: Trip): Promise<Row> {
  const row = { ...(await beside(baseline, trip, ROUNDS_PER_PAIR)), against: 'The baseline' };
  while (row.ours.length < BASELINE_ROUNDS) {
    const { ours, theirs } = await beside(baseline, trip, ROUNDS_PER_PAIR);
    row.ours.push(...ours);
    row.theirs.push(...theirs);
  }
  return row;
}

async function beside(
  other: Model,
  { work, body, batchSize }: Trip,
  count?: number,
): Promise<Omit<Row, 'against'>> {
  const isJson = typeof body === 'string';
  const bodies = new Array<Buffer>(batchSize).fill(Buffer.from(body));
  const batch = batchOf(bodies, isJson ? 'application/json' : 'application/octet-stream');
  const [ours, theirs] = [await Worker.start(echoModels().ours), await Worker.start(other)];
  for (const worker of [ours, theirs]) {
    const answers = await worker.predict(batch);
    checkSame(work, isJson ? parsed(answers) : answers, isJson ? parsed(bodies) : bodies);
    await worker.roundTripMicroseconds(batch, WARM_UP_MS);
  }
  const times = await race(
    work,
    {
      ours: () => ours.roundTripMicroseconds(batch, TRIAL_MS),
      theirs: () => theirs.roundTripMicroseconds(batch, TRIAL_MS),
    },
    count,
  );
  await Promise.all([ours.stop(), theirs.stop()]);
  return { work, unit: 'µs', better: 'less', ...times };
}
