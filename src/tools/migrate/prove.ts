// Holds a new model to the old one: on the samples with `compare`, and on the probes with their recorded answers.

import { SHARED_WEIGHTS_VARIABLE } from '../../formats/model-dir/settings.js';
import { compareAnswers } from '../compare/answers/compare-answers.js';
import { compareSides } from '../compare/compare-sides.js';
import type { Finding, Report } from '../compare/report.js';
import type { Sample } from '../compare/samples.js';
import { hasFailed, type Answer, type Side } from '../compare/side.js';
import { pythonSide } from '../compare/sides/python-side.js';
import { workerSide } from '../compare/sides/worker-side.js';
import { scratchFolder } from '../models/archive/scratch.js';
import { asPacked } from '../pack/pack-model.js';
import type { MigrateOptions } from './options.js';
import { isAnswered, type Observation } from './watching/observation.js';

export interface Probing {
  tried: number;
  /** Requests that both answer, unalike. */
  differences: Finding[];
  /** A sentence for each kind of request on which the two are known to part. */
  lost: string[];
}

const NAMES_SHOWN = 3;
const WARM_UP_REQUESTS = 8;

const answerOf = ({ status, body, error, headers }: Observation): Answer => ({
  status,
  body: error === undefined ? body : Buffer.from(error),
  contentType: Object.entries(headers).find(([name]) => /^content-type$/i.test(name))?.[1],
});

export async function withNewSide<Result>(
  dir: string,
  name: string,
  { command, timeout }: MigrateOptions,
  work: (side: Side) => Promise<Result>,
): Promise<Result> {
  // Its memory is then what it is in production. Its log would be full of the probes that it refuses.
  const quietly = { env: { [SHARED_WEIGHTS_VARIABLE]: scratchFolder() }, onLine: () => undefined };
  const side = await workerSide(await asPacked(dir, undefined), {
    name,
    command,
    timeout,
    ...quietly,
  });
  try {
    return await work(side);
  } finally {
    await side.close();
  }
}

export async function probe(
  side: Side,
  observations: readonly Observation[],
  tolerance: number | undefined,
): Promise<Probing> {
  const tried = observations.filter(({ kind }) => kind !== 'staged');
  const differences: Finding[] = [];
  const kinds = new Map<string, string[]>();
  for (const seen of tried) {
    const [answer] = (await side.send([seen.request])) as [Answer];
    const { outcome, difference } = compareAnswers(answerOf(seen), answer, {
      tolerance,
      comparison: side.task?.comparison,
    });
    if (outcome === 'agree' || !difference) continue;
    const kind = kindOf(seen, answer);
    if (kind === undefined)
      differences.push({
        ...difference,
        sample: seen.request.name,
        inBatch: false,
        changedInBatch: [],
      });
    else if (kind) kinds.set(kind, [...(kinds.get(kind) ?? []), seen.request.name]);
  }
  const lost = [...kinds].map(([kind, names]) => {
    const more = names.length > NAMES_SHOWN ? `; and ${names.length - NAMES_SHOWN} more` : '';
    return `${kind}: ${names.slice(0, NAMES_SHOWN).join('; ')}${more}.`;
  });
  return { tried: tried.length, differences, lost };
}

/** Undefined for a difference that stops the migration, and empty for none. */
function kindOf(seen: Observation, answer: Answer): string | undefined {
  const { status, kind, request, caughtAs } = seen;
  if (caughtAs) {
    const now = hasFailed(answer) ? `gets ${answer.status}` : 'is answered by the model';
    return `What Python answers with ${caughtAs} after it caught an exception now ${now}`;
  }
  if (!isAnswered(seen) && hasFailed(answer))
    return status === answer.status
      ? ''
      : `What Python fails with ${status} now gets ${answer.status}`;
  if (status >= 500) return `What Python fails with ${status} is now answered`;
  if (kind === 'sample') return undefined;
  if (hasFailed(answer))
    return `Python answers some odd requests that are now refused with ${answer.status}`;
  return request.isSoft
    ? 'Pillow reads some pictures otherwise, and they get another answer'
    : undefined;
}

/** Python's own worker answers, unless the handler samples. Then its recorded greedy answers stand in. */
export async function compareWithOld(
  old: { dir: string; name: string; python: string; recorded: readonly Observation[] | undefined },
  next: Side,
  samples: readonly Sample[],
  { tolerance, timeout }: MigrateOptions,
): Promise<Report> {
  const { name, python, recorded } = old;
  const answers = new Map(recorded?.map((seen) => [seen.request, answerOf(seen)]));
  const side: Side = recorded
    ? {
        name,
        batchSize: 1,
        isRecorded: true,
        send: (batch) => Promise.resolve(batch.map((sample) => answers.get(sample) as Answer)),
        memory: () => undefined,
        close: () => Promise.resolve(),
      }
    : await pythonSide(old, { name, python, timeout });
  try {
    const asked = recorded ? samples.filter((sample) => answers.has(sample)) : samples;
    // A few samples would otherwise time each side's first steps.
    for (const own of [side, next]) {
      for (let at = 0; at < WARM_UP_REQUESTS && asked.length > 0; at++)
        await own.send([asked[at % asked.length] as Sample]);
    }
    return await compareSides(side, next, asked, { tolerance, progress: true });
  } finally {
    await side.close();
  }
}
