// The design for a handler that runs modules or ONNX Runtime sessions.

import { loadLabels } from '../../../inference/onnx/labels.js';
import { loadTokenizer } from '../../../inference/text/load-tokenizer.js';
import { builtInFor } from './built-ins.js';
import type { Design } from '../design.js';
import { countsOf, echoesOf, matchAnswers } from '../forms/answers.js';
import { bestFit, type Form, type Match } from '../forms/best-fit.js';
import { literalOf, memberOf, type Scope } from '../forms/code.js';
import { composed, pictureForms, type PictureForm } from '../forms/picture-input.js';
import { tensorForms } from '../forms/tensor-input.js';
import { encoderForms, type EncoderForm } from '../forms/text-input.js';
import { viewsOf } from '../forms/views.js';
import { feedsFor, writeGraph, type Graph } from './graphs.js';
import { bodyOf, isBinding, type Call, type Observation } from '../watching/observation.js';
import type { Study } from '../watching/observe.js';
import {
  caseOf,
  firstCall,
  lastCall,
  withHead,
  type Companions,
  type Job,
  type Parts,
} from './job.js';

export async function forModels(
  job: Job,
  companions: Companions,
  isOneRun: boolean,
): Promise<Parts> {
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
    countsOf(study),
  );
  const postprocess = isTwin ? undefined : await matchAnswers(observations, views, scopeOf);

  const graphs: Graph[] = [];
  for (const call of observations.filter(isBinding).flatMap(({ calls }) => calls)) {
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
      .filter(isBinding)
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
