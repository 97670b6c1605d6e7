// The real models of the other suites at the socket, beside another checkout of this worker.

import { nodeGpt, optimumGpt, prompts } from '../gpt.js';
import { batches, miniLm, mixedLoad } from '../minilm.js';
import { packNode, type Model } from '../models.js';
import { besideBaseline } from '../paired.js';
import type { Findings, Row } from '../race.js';
import { nodeResNet, resNet } from '../resnet.js';
import { BASELINE } from '../setup.js';
import { batchOf, Worker } from '../worker.js';

const WARM_UP_MS = 700;

interface Case {
  work: string;
  ours: Model;
  /** Where an earlier release cannot run `ours`. */
  theirs?: Model;
  bodies: readonly (Buffer | string)[];
  contentType?: string;
}

export async function baseline(): Promise<Findings> {
  if (!BASELINE) throw new Error('The baseline suite needs --baseline DIR');
  const photos = { bodies: resNet().photos(8), contentType: 'image/jpeg' };
  const cases: Case[] = [
    {
      work: 'MiniLM',
      ours: packNode('minilm', [miniLm()]),
      bodies: mixedLoad.bodies.slice(0, batches[0]?.length),
    },
    { work: 'ResNet-50', ours: nodeResNet(), ...photos },
    {
      work: 'ResNet-50 with `exactScaling: false`',
      ours: nodeResNet({ handler: { exactScaling: false } }, 'resnet_shrinking'),
      ...photos,
    },
    { work: 'distilgpt2', ours: nodeGpt(), theirs: optimumGpt(), bodies: prompts(4).bodies },
  ];
  const rows: Row[] = [];
  for (const each of cases) rows.push(...(await beside(BASELINE, each)));
  return { rows };
}

function beside(
  program: string,
  { work, ours, theirs = ours, bodies, contentType = 'application/json' }: Case,
): Promise<Row[]> {
  const batch = batchOf(bodies, contentType);
  const title = `${work} at the socket, a batch of ${bodies.length}`;
  return besideBaseline({ ms: title }, { ours, theirs: { ...theirs, program } }, async (model) => {
    const worker = await Worker.start(model);
    const turn = async (): Promise<{ ms: number }> => {
      const start = performance.now();
      await worker.predict(batch);
      return { ms: performance.now() - start };
    };
    for (let left = WARM_UP_MS; left > 0;) left -= (await turn()).ms;
    return { turn, stop: () => worker.stop() };
  });
}
