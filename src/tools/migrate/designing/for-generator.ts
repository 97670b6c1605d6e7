// The design for a handler that calls `generate`.

import { marksOf, echoesOf, matchAnswers } from '../forms/answers.js';
import { matchGeneration, requestMaker, sequencesOf, settingsOf } from '../forms/generation.js';
import { generatedViews } from '../forms/views.js';
import { writeGenerator } from './graphs.js';
import { bodyOf, isBinding, isComputed, type Observation } from '../watching/observation.js';
import {
  caseOf,
  firstCall,
  openTokenizer,
  withHead,
  type Companions,
  type Job,
  type Parts,
} from './job.js';

export async function forGenerator(
  { watcher, study, dir, command }: Job,
  { contextWith }: Companions,
): Promise<Parts> {
  const call = firstCall(study.example);
  const requestOf = requestMaker(study, await writeGenerator(watcher, call, dir, command));
  const tokenizer = await openTokenizer(contextWith());
  const preprocess = await matchGeneration(study, requestOf, tokenizer);
  const { truncate } = requestOf(study.example).parameters;
  const views = generatedViews(call.isCausal, truncate, await echoesOf(study), marksOf(study));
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
  const computed = study.observations.filter(isBinding).filter(fits);
  return {
    shape: {
      kind: 'generator',
      builtIn: call.isCausal ? 'text_generation' : 'text2text_generation',
      samples: computed.some((seen) => seen.kind !== 'staged' && settingsOf(seen).do_sample),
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
