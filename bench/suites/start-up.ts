// From spawn to loaded, and memory after the first answer.

import { resolve } from 'node:path';
import type { Message } from '../../protocol/index.js';
import { checkClose, checkSame, parsed } from '../agreement.js';
import { echoModels, kilobyteOfJson } from '../echo.js';
import { nodeGpt, optimumGpt, prompts, pythonGpt } from '../gpt.js';
import { packNode, packPython, type Model } from '../models.js';
import { besideBaseline } from '../paired.js';
import { column, race, type Findings, type Row } from '../race.js';
import { BASELINE } from '../setup.js';
import { batchOf, Worker } from '../worker.js';

interface Case {
  name: string;
  ours: Model;
  theirs: Model;
  /** Where an earlier release cannot run `ours`. */
  forBaseline?: () => Model;
  against: string;
  body: string;
  check: (what: string, ours: unknown[], theirs: unknown[]) => void;
  targets: [time: number, memory: number];
}

export async function startUp(): Promise<Findings> {
  const rows: Row[] = [];
  for (const make of [echo, digits, gpt]) rows.push(...(await measure(make())));
  return { rows };
}

function echo(): Case {
  return {
    name: 'echo',
    ...echoModels(),
    against: 'Python worker',
    body: kilobyteOfJson(),
    check: checkSame,
    targets: [15, 4],
  };
}

function digits(): Case {
  const model = resolve('examples/digits/model.onnx');
  const picture = Array.from({ length: 8 }, () => [0, 0, 0, 1, 1, 0, 0, 0]);
  const logitsOf = ([answer]: unknown[]): number[] =>
    (answer as { logits: number[][] }).logits.flat();
  return {
    name: 'a small ONNX model',
    ours: packNode('digits', ['--serialized-file', model, '--handler', 'base_handler']),
    theirs: packPython('digits_python', 'digits_handler.py', { handler: { model } }),
    against: 'Python worker',
    body: JSON.stringify({ image: [[picture]] }),
    check: (what, ours, theirs) => checkClose(what, logitsOf(ours), logitsOf(theirs), 1e-4),
    targets: [8, 3],
  };
}

function gpt(): Case {
  return {
    name: 'distilgpt2',
    ours: nodeGpt(),
    forBaseline: optimumGpt,
    theirs: pythonGpt(false),
    against: 'Python worker with `transformers`',
    body: prompts(1).bodies[0] ?? '',
    check: checkSame,
    targets: [3, 1],
  };
}

async function measure({ name, against, body, check, targets, ...models }: Case): Promise<Row[]> {
  const batch = batchOf([body], 'application/json');
  const works = { ms: `Spawn to loaded: ${name}`, MB: `Resident memory: ${name}` };
  // This also brings both sides' files into the page cache.
  const checkBeside = async (other: Model): Promise<void> =>
    check(name, (await once(models.ours, batch)).answers, (await once(other, batch)).answers);
  await checkBeside(models.theirs);
  const { ours, theirs } = await race(`Starting ${name}`, {
    ours: () => once(models.ours, batch),
    theirs: () => once(models.theirs, batch),
  });
  const rows = (['ms', 'MB'] as const).map((unit, at): Row => ({
    work: works[unit],
    unit,
    better: 'less',
    ours: column(ours, unit),
    against,
    theirs: column(theirs, unit),
    target: targets[at],
  }));
  if (!BASELINE) return rows;
  const baseline = { ...(models.forBaseline?.() ?? models.ours), program: BASELINE };
  await checkBeside(baseline);
  const paired = await besideBaseline(works, { ours: models.ours, theirs: baseline }, (model) => ({
    turn: () => once(model, batch),
  }));
  return [...rows, ...paired];
}

/** Memory is read after an answer, because a mapped checkpoint is not resident before it is used. */
async function once(
  model: Model,
  batch: Message,
): Promise<{ answers: unknown[]; ms: number; MB: number }> {
  const worker = await Worker.start(model);
  const answers = parsed(await worker.predict(batch));
  const figures = { answers, ms: worker.loadMs, MB: worker.megabytes };
  await worker.stop();
  return figures;
}
