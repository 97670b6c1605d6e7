// BERT-base on several workers, with one copy of its weights and with a copy each.

import { readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { checkEmbeddings, checkSame, parsed } from '../agreement.js';
import { batches } from '../minilm.js';
import { checkpointOf, exported, packNode, packPython, type Model } from '../models.js';
import { race, type Findings, type Row } from '../race.js';
import { SHARED_WEIGHTS } from '../setup.js';
import { batchOf, Worker } from '../worker.js';

const BATCH = batchOf(
  (batches[0] ?? []).slice(0, 8).map((inputs) => JSON.stringify({ inputs })),
  'application/json',
);

export async function sharing(): Promise<Findings> {
  const checkpoint = checkpointOf('google-bert/bert-base-uncased');
  const dir = exported('bert', checkpoint, '--task', 'feature-extraction');
  const shared = packNode('bert', [dir]);
  const mapped = packNode('bert_mapped', [dir], { node: { shareWeights: false } });
  const whole = packNode('bert_whole', [dir], { node: { mapWeights: false } });
  const python = (name: string, model: string): Model =>
    packPython(name, 'bert_handler.py', { handler: { model } });

  const own = await serving(mapped, 4);
  const [one, four] = [await serving(shared, 1), await serving(shared, 4)];
  for (const answers of [...one.answers, ...four.answers])
    checkSame('BERT-base', answers, own.answers[0] ?? []);
  const memory = (against: string, theirs: number, target?: number): Row => ({
    work: 'Four BERT-base workers, proportional memory',
    ...{ unit: 'MB', better: 'less', ours: [four.megabytes], against, theirs: [theirs], target },
  });
  const rows = [
    memory('One worker', one.megabytes, 0.67),
    memory('Four workers with `shareWeights: false`', own.megabytes),
  ];
  for (const [runtime, model] of [
    ['ONNX Runtime', python('bert_onnx', dir)],
    ['PyTorch', python('bert_torch', checkpoint)],
  ] as const) {
    const { answers, megabytes } = await serving(model, 4);
    checkEmbeddings(
      `BERT-base on ${runtime}`,
      parsed(four.answers[0] ?? []),
      parsed(answers[0] ?? []),
    );
    rows.push(memory(`Four Python workers on ${runtime}`, megabytes, 4));
  }

  const times = await race('Starting BERT-base', {
    first: () => (rmSync(SHARED_WEIGHTS, { recursive: true, force: true }), loadMs(shared)),
    further: () => loadMs(shared),
    mapped: () => loadMs(mapped),
    whole: () => loadMs(whole),
  });
  const time = (
    work: string,
    ours: number[],
    against: string,
    theirs: number[],
    target?: number,
  ): Row => ({
    work: `${work} BERT-base worker, spawn to loaded`,
    ...{ unit: 'ms', better: 'less', ours, against, theirs, target },
  });
  const [asMapped, asWhole] = [
    'Its own weights, mapped from an archive',
    'Its own weights, read from a folder',
  ];
  rows.push(
    time('A further or restarted', times.further, asMapped, times.mapped, 2),
    time('A further or restarted', times.further, asWhole, times.whole, 2),
    time('The first', times.first, asMapped, times.mapped),
  );
  const sizeOf = (file: string): string => (statSync(file).size / 1e6).toFixed(0);
  const [file = ''] = readdirSync(SHARED_WEIGHTS, { recursive: true, encoding: 'utf8' }).filter(
    (name) => name.endsWith('packed/weights'),
  );
  const sizes = `The model's file has ${sizeOf(join(dir, 'model.onnx'))} MB, and the shared file ${sizeOf(join(SHARED_WEIGHTS, file))} MB.`;
  return {
    rows,
    notes: [`${sizes} With shared weights, each answer has the same bytes as without.`],
  };
}

/** Each worker answers a batch, and then their memory is read. A page that several map counts once. */
async function serving(
  model: Model,
  count: number,
): Promise<{ answers: Buffer[][]; megabytes: number }> {
  const [workers, answers] = [new Array<Worker>(), new Array<Buffer[]>()];
  while (workers.length < count) workers.push(await Worker.start(model));
  for (const worker of workers) answers.push(await worker.predict(BATCH));
  const kilobytes = workers.map(({ pid }) =>
    Number(/^Pss:\s*(\d+)/m.exec(readFileSync(`/proc/${pid}/smaps_rollup`, 'utf8'))?.[1]),
  );
  await Promise.all(workers.map((worker) => worker.stop()));
  return { answers, megabytes: kilobytes.reduce((sum, each) => sum + each) / 1024 };
}

async function loadMs(model: Model): Promise<number> {
  const worker = await Worker.start(model);
  await worker.stop();
  return worker.loadMs;
}
