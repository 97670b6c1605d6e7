// From what a handler was seen to do, to its graphs and the design of its successor.

import type { Design } from '../design.js';
import { literalOf } from '../forms/code.js';
import { transformsOf } from '../forms/picture-input.js';
import { isAnswered, isComputed, type Call, type Observation } from '../watching/observation.js';
import { matchShortcuts } from '../forms/shortcuts.js';
import type { Study } from '../watching/observe.js';
import { forGenerator } from './for-generator.js';
import { forModels } from './for-models.js';
import { caseOf, firstCall, saveCompanions, type Job } from './job.js';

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
    observations.every((seen) => seen.calls.length <= 1 || seen.request.isSoft) &&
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
  return withShortcut(design, job.study);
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

/** For the requests that the old handler answers without its model. */
async function withShortcut(design: Design, study: Study): Promise<Design> {
  const own = study.observations.filter(
    (seen) => isAnswered(seen) && seen.calls.length === 0 && !seen.request.isSoft,
  );
  if (own.length === 0 || design.shape.kind === 'twin') return design;
  const cases = own.map((seen) => ({ ...caseOf(seen), isStaged: false, isShortcut: true }));
  return {
    ...design,
    stages: { shortcut: await matchShortcuts(study, own), ...design.stages },
    cases: [...cases, ...design.cases],
  };
}
