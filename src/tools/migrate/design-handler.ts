// From what a handler was seen to do, to its graphs and the design of its successor.

import { copyFileSync } from 'node:fs';
import { join } from 'node:path';
import {
  CHECKPOINT_CONFIG,
  LABEL_FILES,
  TOKENIZER_FILES,
} from '../../formats/model-dir/companions.js';
import { isFile } from '../../formats/model-dir/handler-name.js';
import { loadLabels } from '../../inference/onnx/labels.js';
import { loadTokenizer } from '../../inference/text/load-tokenizer.js';
import type { Tokenizer } from '../../inference/text/tokenizer.js';
import type { Context } from '../../sdk/handler/context.js';
import { messageOf } from '../../sdk/handler/errors.js';
import { mockContext } from '../testing/mock-context.js';
import type { CaseToWrite } from '../testing/recording.js';
import { builtInFor } from './built-ins.js';
import type { Design } from './design.js';
import { echoesOf, matchAnswers } from './forms/answers.js';
import { bestFit, type Form, type Match } from './forms/best-fit.js';
import { literalOf, memberOf, type Scope } from './forms/code.js';
import { matchGeneration, requestMaker, sequencesOf, settingsOf } from './forms/generation.js';
import { composed, pictureForms, transformsOf, type PictureForm } from './forms/picture-input.js';
import { tensorForms } from './forms/tensor-input.js';
import { encoderForms, type EncoderForm } from './forms/text-input.js';
import { generatedViews, viewsOf } from './forms/views.js';
import { feedsFor, writeGenerator, writeGraph, type Graph } from './graphs.js';
import {
  bodyOf,
  isAnswered,
  isComputed,
  type Call,
  type Observation,
} from './watching/observation.js';
import type { Study } from './watching/observe.js';
import type { Watcher } from './watching/watcher.js';

export interface Job {
  watcher: Watcher;
  study: Study;
  /** The unpacked archive, and the new model's folder. */
  home: string;
  dir: string;
  command: readonly string[];
}

interface Companions {
  contextWith: (handler?: Record<string, unknown>) => Context;
  tokenizer: Tokenizer | undefined;
  hasProcessor: boolean;
}

const firstCall = ({ calls }: Observation): Call => calls[0] as Call;
const lastCall = ({ calls }: Observation): Call => calls.at(-1) as Call;

export function caseOf({ request, kind, body }: Observation): CaseToWrite {
  const parameters = [{ name: 'body', contentType: request.contentType, body: request.body }];
  return {
    name: request.name,
    isSample: kind === 'sample',
    isStaged: kind === 'staged',
    parameters,
    answer: body,
  };
}

export async function designHandler(job: Job): Promise<Design> {
  const { example, observations } = job.study;
  const empty = { state: [], tables: new Map(), settings: {}, hints: hintsOf(example), notes: [] };
  const bare = (reason: string): Design => ({
    ...empty,
    shape: { kind: 'bare' },
    stages: { handle: { reason } },
    cases: observations.filter((seen) => seen.kind === 'sample' && isAnswered(seen)).map(caseOf),
  });
  if (!isComputed(example)) return bare('it runs no PyTorch module and no ONNX Runtime session');
  const calls = observations.flatMap((seen) => seen.calls);
  const generates = calls.some(({ kind }) => kind === 'generate');
  const isOneRun =
    observations.every((seen) => seen.calls.length <= 1) &&
    calls.every(({ model }) => model === firstCall(example).model);
  if (generates && !isOneRun)
    return bare('it runs a generator more than once for a request, or beside another model');

  const companions = await saveCompanions(job, generates);
  const design = {
    ...empty,
    ...(await (generates ? forGenerator(job, companions) : forModels(job, companions, isOneRun))),
  };
  const [habit] = observations.flatMap(({ unmatched }) => unmatched);
  if (habit)
    design.stages[/streams|steps/.test(habit) ? 'postprocess' : 'preprocess'] = { reason: habit };
  return design;
}

function hintsOf(example: Observation): string[] {
  const tensors = (call: Call): string =>
    Object.entries(call.inputs)
      .map(([name, { type, dims }]) => `${name}: ${type}[${dims.join(', ')}]`)
      .join(', ');
  return [
    ...(example.transforms.length > 0 ? [`Transforms: ${transformsOf(example).join(', ')}`] : []),
    ...example.tokenized.map(
      ({ texts, maxLength }) =>
        `Tokenizer: ${literalOf(texts).slice(0, 80)}${maxLength ? `, cut at ${maxLength} tokens` : ''}`,
    ),
    ...example.calls
      .slice(0, 8)
      .map(
        (call) =>
          `Model: ${call.name}(${tensors(call)}) gives ${Object.keys(call.outputs).slice(0, 8).join(', ')}`,
      ),
  ];
}

async function saveCompanions(
  { watcher, study, home, dir }: Job,
  generates: boolean,
): Promise<Companions> {
  const { hasTokenizer, hasProcessor } = await watcher.saveCompanions(dir);
  const takesTokens = generates || 'input_ids' in firstCall(study.example).inputs;
  // A handler may read a vocabulary by itself.
  const wanted = [
    ...LABEL_FILES,
    ...(takesTokens ? [CHECKPOINT_CONFIG, ...(hasTokenizer ? [] : TOKENIZER_FILES)] : []),
  ];
  for (const name of wanted.filter((own) => isFile(join(home, own)) && !isFile(join(dir, own))))
    copyFileSync(join(home, name), join(dir, name));
  const root = mockContext({ modelDir: dir });
  const contextWith = (handler?: Record<string, unknown>): Context =>
    handler ? mockContext({ modelDir: dir, config: { handler } }) : root;
  const hasFiles = ['tokenizer.json', 'vocab.txt'].some((name) => isFile(join(dir, name)));
  const tokenizer = hasFiles && !generates ? await openTokenizer(root) : undefined;
  return { contextWith, tokenizer, hasProcessor };
}

function openTokenizer(context: Context): Promise<Tokenizer> {
  return loadTokenizer(context).catch((cause: unknown) => {
    throw new Error(`Its tokenizer cannot be used here: ${messageOf(cause)}`, { cause });
  });
}

type Parts = Pick<Design, 'shape' | 'stages' | 'cases'> & Partial<Design>;

async function forGenerator(
  { watcher, study, dir, command }: Job,
  { contextWith }: Companions,
): Promise<Parts> {
  const call = firstCall(study.example);
  const requestOf = requestMaker(study, await writeGenerator(watcher, call, dir, command));
  const tokenizer = await openTokenizer(contextWith());
  const preprocess = await matchGeneration(study, requestOf, tokenizer);
  const { truncate } = requestOf(study.example).parameters;
  const views = generatedViews(call.isCausal, truncate, await echoesOf(study));
  // The built-in refuses what is longer, so no answer to that need be explained.
  const fits = (seen: Observation): boolean =>
    !isComputed(seen) || Number(settingsOf(seen).start_length) < tokenizer.facts.maxLength;
  const postprocess = await matchAnswers(study.observations.filter(fits), views, (seen) => ({
    sequences: sequencesOf(seen),
    body: bodyOf(seen),
    prompt: requestOf(seen).inputs,
    tokenizer,
    ...withHead(contextWith),
  }));
  const computed = study.observations.filter(isComputed).filter(fits);
  return {
    shape: {
      kind: 'generator',
      builtIn: call.isCausal ? 'text_generation' : 'text2text_generation',
      samples: computed.some((seen) => settingsOf(seen).do_sample),
    },
    stages: { preprocess, postprocess },
    state: [['tokenizer', 'await loadTokenizer(context)']],
    cases: computed.map((seen) => ({
      ...caseOf(seen),
      generation: requestOf(seen),
      sequences: sequencesOf(seen),
    })),
  };
}

const withHead = (contextWith: Companions['contextWith']): Scope => ({
  context: contextWith(),
  idx: 0,
});

async function forModels(job: Job, companions: Companions, isOneRun: boolean): Promise<Parts> {
  const { watcher, study, dir } = job;
  const { example, observations, description } = study;
  const { tokenizer, contextWith } = companions;
  const isStock = (...steps: string[]): boolean =>
    !steps.some((step) => description.ownSteps.includes(step));
  const base =
    isOneRun && isStock('handle', 'inference', 'postprocess') ? description.stockClass : null;
  const readsWords = base === 'TextClassifier' && isStock('preprocess');
  const isTwin = readsWords || base === 'ObjectDetector' || base === 'ImageSegmenter';

  const labelOf = labelsIn(dir);
  const scopeOf = (seen: Observation): Scope => ({
    outputs: lastCall(seen).outputs,
    feeds: firstCall(seen).inputs,
    body: bodyOf(seen),
    labelOf,
    tokenizer,
    ...withHead(contextWith),
  });
  const views = viewsOf(
    lastCall(example).outputs,
    firstCall(example).inputs,
    !!tokenizer,
    await echoesOf(study),
  );
  const postprocess = isTwin ? undefined : await matchAnswers(observations, views, scopeOf);

  const graphs: Graph[] = [];
  for (const call of observations.filter(isComputed).flatMap(({ calls }) => calls)) {
    if (graphs[call.model]) continue;
    const all = Object.keys(call.outputs);
    const isRead = (name: string): boolean =>
      base === 'ImageSegmenter'
        ? name === 'out'
        : [literalOf(name), memberOf('outputs', name)].some((text) =>
            postprocess?.code?.includes(text),
          );
    const outputs = isOneRun && all.some(isRead) ? all.filter(isRead) : all;
    graphs[call.model] = await writeGraph(watcher, call, outputs, observations, dir);
  }
  const graph = graphs[firstCall(example).model] as Graph;
  const frozen = graphs.flatMap((one) => one.frozen);
  const notes =
    frozen.length > 0
      ? [
          `Its model decides by a value at ${frozen.join(', ')}. The graph always decides as the first sample did, which was right for every request tried.`,
        ]
      : [];
  if (readsWords)
    return {
      shape: { kind: 'twin', base, fields: [['ngrams', literalOf(description.attributes.ngrams)]] },
      stages: {},
      cases: [],
      notes,
    };

  const feedsOf = (seen: Observation): Call['inputs'] => feedsFor(graph, firstCall(seen));
  const preprocess = await matchInputs(study, graph, companions, feedsOf);
  const found: Partial<PictureForm & EncoderForm> = preprocess.code === undefined ? {} : preprocess;
  const settings =
    found.turns === undefined || found.turns === !found.transforms
      ? {}
      : { exifOrientation: found.turns };
  const builtIn = found.readsWholeBody ? builtInFor(study, base, found, postprocess) : undefined;
  if (isTwin && found.readsWholeBody && found.transforms) {
    const fields: [string, string][] = [['imageProcessing', composed(found.transforms)]];
    if (base === 'ObjectDetector')
      fields.push(['threshold', literalOf(description.attributes.threshold)]);
    return {
      shape: { kind: 'twin', base, fields },
      stages: {},
      cases: [],
      settings,
      builtIn,
      notes,
    };
  }

  const limit = found.maxLength ?? example.tokenized[0]?.maxLength;
  const state: Design['state'] = graphs.map(({ file }, at) => [
    at === 0 ? 'model' : `model${at + 1}`,
    `await openModel(context, ${literalOf(file)})`,
  ]);
  if (tokenizer)
    state.push([
      'tokenizer',
      `await loadTokenizer(context${limit ? `, { maxLength: ${limit} }` : ''})`,
    ]);
  if (found.turns !== undefined)
    state.push([
      'input',
      `imageInputOf(model, context${found.transforms ? `, ${composed(found.transforms)}` : ''})`,
    ]);
  state.push(['labelOf', 'loadLabels(context.modelDir)']);
  const runs = example.calls.map(({ name }) => name).join(', ');
  const kept = (call: Call): Call['outputs'] =>
    Object.fromEntries(
      Object.entries(call.outputs).filter(([name]) => graphs[call.model]?.outputs.includes(name)),
    );
  return {
    shape: {
      kind: 'stages',
      explains:
        description.explains && isStock('get_insights') && isOneRun && found.turns !== undefined,
    },
    stages: {
      preprocess,
      ...(!isOneRun && {
        inference: { reason: `it runs more than one model, or one more than once: ${runs}` },
      }),
      postprocess: postprocess ?? {
        reason: `TorchServe's ${base} answers a request of another form here`,
      },
    },
    tables: postprocess?.code === undefined ? new Map() : postprocess.tables,
    cases: observations
      .filter((seen) => isComputed(seen) && !seen.request.isSoft)
      .map((seen) => ({ ...caseOf(seen), feeds: feedsOf(seen), outputs: kept(lastCall(seen)) })),
    state,
    settings,
    builtIn,
    notes,
  };
}

/** A label file that only its own handler can read is as none. */
function labelsIn(dir: string): ((index: number) => string) | undefined {
  try {
    return loadLabels(dir);
  } catch {
    return undefined;
  }
}

async function matchInputs(
  study: Study,
  graph: Graph,
  { tokenizer, contextWith, hasProcessor }: Companions,
  feedsOf: (seen: Observation) => Call['inputs'],
): Promise<Match<Form>> {
  // The forms ask a model only what it takes.
  const model = { inputs: graph.inputs };
  const forms = study.readsPictures
    ? await pictureForms(study, model, contextWith, hasProcessor)
    : tokenizer
      ? await encoderForms(study, feedsOf, (maxLength) =>
          loadTokenizer(contextWith(), { maxLength }),
        )
      : await tensorForms(study);
  const real = study.observations.filter(({ kind }) => kind !== 'staged');
  return bestFit<Form>(forms, real, { model }, feedsOf);
}
