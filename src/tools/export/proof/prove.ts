// Proves an exported model: its samples go through a real worker, and each stage is compared with Python's.

import { join } from 'node:path';
import { dump } from 'js-yaml';
import type { Closer, Parameters, Proof } from '../../../../handlers/proofs/proof.js';
import type { Task } from '../../../../handlers/task.js';
import { readModelConfig } from '../../../formats/model-dir/model-config.js';
import type { Sample } from '../../compare/samples.js';
import { Contents } from '../../models/archive/contents.js';
import { scratchFolder } from '../../models/archive/scratch.js';
import type { PreparedModel } from '../../models/prepare.js';
import type { Exporter, InputShape } from '../run-python.js';
import { normalizingNotes } from '../sentence-defaults.js';
import { askModule } from './ask-module.js';
import { askPipeline } from './ask-pipeline.js';
import { checkWeights } from './check-outputs.js';
import { Evidence } from './evidence.js';
import { provedModel } from './proved-model.js';
import type { Reference } from './reference.js';
import { sampleFrom, withParameters } from './requests.js';
import { againstItself, againstPython, type Round } from './rounds.js';
import { tappedWorker, type TappedWorker } from './tapped-worker.js';

export interface Trial {
  model: PreparedModel;
  task: Task;
  /** What the source offers to compare with. */
  against: 'pipeline' | 'module' | 'nothing';
  python: Exporter;
  /** Starts a worker. */
  command: readonly string[];
  inputShapes?: readonly InputShape[];
  /** In place of the task's own. */
  samples?: readonly Sample[];
  /** The `handler:` section of the config that came with the source. */
  ownSettings?: Parameters;
}

export interface Outcome extends Round {
  /** What the raw outputs were compared with, if anything. */
  reference?: string;
  /** Whether the answers were compared with that too, and not only with themselves. */
  isWhole: boolean;
  evidence: Evidence;
  notes: string[];
}

export async function prove(trial: Trial): Promise<Outcome> {
  const { model, task, against } = trial;
  const proof = await (task.proof ?? task.reads.proof)?.();
  if (!proof) return withWorker(trial, (worker) => proveTensors(trial, worker));

  const config = readModelConfig(model.dir, model.manifest);
  const facts = await provedModel(model.dir, task, config);
  const samples =
    trial.samples ?? (await Promise.all((await proof.samples(facts)).map(sampleFrom)));
  if (against !== 'pipeline')
    return withWorker(trial, (worker) => proveWithoutPipeline(trial, worker, proof, samples));

  const evidence = new Evidence();
  const [reference, round] = await provePipeline(trial, proof, samples, evidence);
  const notes = [
    ...reference.notes,
    ...round.notes,
    ...normalizingNotes(model.dir, config.handler),
  ];
  const results = reference.cases.flatMap(({ calls }) => calls.map(({ result }) => result));
  const closer = evidence.faults.length === 0 && proof.closer?.(results as never[], facts);
  if (closer) {
    const changed = { ...trial, model: withSettings(model, closer) };
    const [, again] = await provePipeline(changed, proof, samples, evidence);
    const settings = Object.entries(closer.handler).map(([key, to]) => `${key}: ${String(to)}`);
    notes.push(
      `${again.answers.agreed} answers agreed with "${settings.join(', ')}" too, which was tried since ${closer.since}.`,
    );
  } else {
    notes.push(...sameness(reference));
  }
  return { reference: reference.name, isWhole: true, evidence, ...round, notes };
}

async function provePipeline(
  trial: Trial,
  proof: Proof,
  samples: readonly Sample[],
  evidence: Evidence,
): Promise<[Reference, Round & { notes: string[] }]> {
  const { model, task, python, ownSettings = {} } = trial;
  const { handler: all = {} } = readModelConfig(model.dir, model.manifest);
  // What `export` recorded of a generator's defaults is itself to be proved, so Python is not told.
  const chosen = { ...task.config.handler, ...ownSettings };
  const handler = Object.fromEntries(
    Object.entries(all).filter(([key]) => !generates(task) || key in chosen),
  );
  const asked = { task, proof, handler, graph: graphOf(model) };
  // Python lets go of its copies of the model before the worker loads its own.
  const reference = await askPipeline(python, asked, samples);
  return [
    reference,
    await withWorker(trial, (worker) => againstPython(worker, reference.cases, evidence)),
  ];
}

/** A model of tensors has no other stage than its weights, so its source's outputs are its answers. */
async function proveTensors(trial: Trial, worker: TappedWorker): Promise<Outcome> {
  const { model, python, samples, inputShapes = [], against } = trial;
  const evidence = new Evidence();
  if (against !== 'module') {
    const round = await againstItself(worker, samples ?? [], evidence);
    const notes = [
      'No pipeline answers with bare tensors, so nothing was compared with Python.',
      ...(samples
        ? []
        : ['A worker loads the model. Give --samples to have it answer requests too.']),
    ];
    return { isWhole: false, evidence, ...round, notes };
  }
  const reference = await askModule(python, { graph: graphOf(model), inputShapes, samples });
  const { name, cases, notes } = reference;
  const tolerances = cases.flatMap(({ calls }) =>
    calls.flatMap(({ raw }) => raw.map((check) => ('tolerance' in check ? check.tolerance : 0))),
  );
  const tolerance = Number(Math.max(0, ...tolerances).toPrecision(2));
  const round = await againstPython(worker, cases, evidence, tolerance);
  const all = [...(samples ? [] : [tensorNote(reference)]), ...notes];
  return { reference: name, isWhole: true, evidence, ...round, notes: all };
}

async function proveWithoutPipeline(
  { model, python, against, inputShapes = [] }: Trial,
  worker: TappedWorker,
  proof: Proof,
  given: readonly Sample[],
): Promise<Outcome> {
  // Only Python's side can tell a near tie among beams.
  const pinned = proof.pinned && { ...proof.pinned, ...proof.greedy };
  const samples = pinned ? given.map((sample) => withParameters(sample, proof, pinned)) : given;
  const evidence = new Evidence();
  const round = await againstItself(worker, samples, evidence);
  if (against === 'nothing') {
    const notes = [
      "Only the hub's ONNX weights are to be had, and they are unchanged, so nothing was compared with Python.",
      ...(pinned
        ? ['Generation was compared greedily, on the samples where no two tokens all but tie.']
        : []),
    ];
    return { isWhole: false, evidence, ...round, notes };
  }

  // Noise shows little of a model that looks for things, so it gets what the handler made, too.
  const feeds = [];
  for (const sample of samples)
    feeds.push(...(await worker.alone(sample)).runs.map(({ fed }) => ({ sample, fed })));
  const reference = await askModule(python, { graph: graphOf(model), inputShapes, feeds });
  for (const each of reference.cases) checkWeights(each, evidence);
  const notes = [
    'The source has no pipeline, so the preprocessing and the answers were not compared with Python.',
    tensorNote(reference),
    ...reference.notes,
  ];
  return { reference: reference.name, isWhole: false, evidence, ...round, notes };
}

function tensorNote({ cases }: Reference): string {
  return `The source and the graph were given ${cases.map(({ sample }) => sample.name).join('; ')}.`;
}

function sameness({ cases }: Reference): string[] {
  const distinct = new Set(cases.map(({ calls }) => JSON.stringify(calls[0]?.result)));
  return cases.length > 1 && distinct.size === 1
    ? [
        'Python gives every sample the same answer, so the answers show little. The raw outputs show more.',
      ]
    : [];
}

async function withWorker<Result>(
  { model, task, command }: Trial,
  work: (worker: TappedWorker) => Promise<Result>,
): Promise<Result> {
  const worker = await tappedWorker(model, command, generates(task));
  try {
    return await work(worker);
  } finally {
    await worker.side.close();
  }
}

const generates = ({ checkpoint }: Task): boolean => Boolean(checkpoint?.cached);

const graphOf = ({ dir, manifest }: PreparedModel): string =>
  join(dir, manifest.model.serializedFile ?? '');

/** A folder of links, with another config. */
function withSettings(model: PreparedModel, { handler }: Closer): PreparedModel {
  const config = readModelConfig(model.dir, model.manifest);
  const [contents, dir] = [new Contents(), scratchFolder()];
  contents.addFolder(model.dir);
  const text = dump(
    { ...config, handler: { ...config.handler, ...handler } },
    { skipInvalid: true },
  );
  contents.replace(model.manifest.model.configFile ?? '', { text });
  contents.writeFolder(dir, 'link');
  return { ...model, dir };
}
