// The echo model, and what is sent to it.

import { packNode, packPython, type Model } from './models.js';
import { checkSame, parsed } from './agreement.js';
import { besideBaseline } from './paired.js';
import { race, type Row } from './race.js';
import { BASELINE } from './setup.js';
import { batchOf, Worker } from './worker.js';

const WARM_UP_MS = 1500;
const TRIAL_MS = 700;
const TURN_MS = 30;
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

interface Warm {
  /** The mean round trip over so many milliseconds, in µs. */
  time: (milliseconds: number) => Promise<number>;
  stop: () => Promise<void>;
}

/** Round trips at the socket, beside the Python worker's. */
export async function roundTrips(trips: Trip[]): Promise<Row[]> {
  const { ours } = echoModels();
  const rows: Row[] = [];
  for (const trip of trips) {
    rows.push(await besidePython(trip));
    if (!BASELINE) continue;
    const builds = { ours, theirs: { ...ours, program: BASELINE } };
    const paired = await besideBaseline({ µs: trip.work }, builds, async (model) => {
      const { time, stop } = await warmed(model, trip);
      return { turn: async () => ({ µs: await time(TURN_MS) }), stop };
    });
    rows.push(...paired);
  }
  return rows;
}

async function besidePython(trip: Trip): Promise<Row> {
  const { work, target } = trip;
  const ours = await warmed(echoModels().ours, trip);
  const theirs = await warmed(echoModels().theirs, trip);
  const times = await race(work, {
    ours: () => ours.time(TRIAL_MS),
    theirs: () => theirs.time(TRIAL_MS),
  });
  await Promise.all([ours.stop(), theirs.stop()]);
  return { work, unit: 'µs', better: 'less', against: 'Python worker', target, ...times };
}

async function warmed(model: Model, { work, body, batchSize }: Trip): Promise<Warm> {
  const isJson = typeof body === 'string';
  const bodies = new Array<Buffer>(batchSize).fill(Buffer.from(body));
  const batch = batchOf(bodies, isJson ? 'application/json' : 'application/octet-stream');
  const worker = await Worker.start(model);
  const answers = await worker.predict(batch);
  checkSame(work, isJson ? parsed(answers) : answers, isJson ? parsed(bodies) : bodies);
  const time = await worker.repeating(batch);
  await time(WARM_UP_MS);
  return { time, stop: () => worker.stop() };
}
