// Records what the source checkpoint's pipeline answers.

import type { Parameters, Proof } from '../../../../handlers/proofs/proof.js';
import type { Task } from '../../../../handlers/task.js';
import type { Sample } from '../../compare/samples.js';
import type { Exporter } from '../run-python.js';
import { askEach, type Case, type Reference } from './reference.js';
import { pictureFileOf, textRequestOf, withParameters } from './requests.js';
import type { PythonCall } from './runs.js';

export interface Asked {
  task: Task;
  proof: Proof;
  graph: string;
  /** The `handler:` section of the model's config. */
  handler: Parameters;
}

interface Description {
  name: string;
  decoding?: { beams: number; samples: boolean };
}

export async function askPipeline(
  python: Exporter,
  asked: Asked,
  samples: readonly Sample[],
): Promise<Reference> {
  const { task, proof, graph, handler } = asked;
  const pipeline = proof.pipeline ?? task.checkpoint?.name;
  const { name, decoding } = await python.call<Description>('open', {
    task: { ...task.checkpoint, reads: task.reads.kind, pipeline },
    graph,
    max_length: handler.maxLength,
  });
  const shortened: string[] = [];
  const { cases, notes } = await askEach(samples, async (sample) => {
    const pinned = proof.pinned ? withParameters(sample, proof, proof.pinned) : sample;
    const whole = await ask(python, asked, pinned);
    const tie = Math.min(...whole.calls.map(({ steps }) => steps?.firstTie ?? Infinity));
    if (tie === Infinity) return whole;
    // Either token would be right, and all that follows depends on which.
    shortened.push(`${sample.name} after ${tie}`);
    const { parameters } = textRequestOf(pinned, proof);
    const least = parameters.min_new_tokens && Math.min(Number(parameters.min_new_tokens), tie);
    const limits = { max_new_tokens: tie, max_length: undefined, min_new_tokens: least };
    return tie > 0 ? ask(python, asked, withParameters(pinned, proof, limits)) : undefined;
  });
  await python.call('close');

  if (shortened.length > 0)
    notes.push(`Steps were left out from where two tokens all but tie: ${shortened.join(', ')}.`);
  return { name, cases, notes: [...(decoding ? decodingNotes(decoding, handler) : []), ...notes] };
}

async function ask(python: Exporter, asked: Asked, sample: Sample): Promise<Case> {
  const { task, proof, handler } = asked;
  const picture = task.reads.kind === 'images' ? pictureFileOf(sample) : undefined;
  const request = picture
    ? { inputs: [undefined], isList: false, parameters: {} }
    : textRequestOf(sample, proof);
  const usual = Object.entries(handler).filter(([name]) => proof.settings?.includes(name));
  const given = Object.entries(request.parameters).filter(([, value]) => value !== null);
  const parameters = Object.fromEntries([...usual, ...given]);

  const calls: PythonCall[] = [];
  for (const input of request.inputs) {
    const question = proof.question?.(input, parameters) ?? { input, options: parameters };
    calls.push(await python.call<PythonCall>('answer', { ...question, picture }));
  }
  const answers = calls.map(({ result }) => proof.answer?.(result as never, parameters) ?? result);
  const answer = request.isList ? (proof.list?.(answers) ?? answers) : answers[0];
  return { sample, answer, calls };
}

function decodingNotes(usual: NonNullable<Description['decoding']>, handler: Parameters): string[] {
  const [beams, samples] = [usual.beams, Boolean(handler.do_sample ?? usual.samples)];
  const served = samples ? 'samples with one sequence' : 'decodes greedily';
  return [
    'Generation was compared greedily.',
    beams > 1 &&
      `Python searches with ${beams} beams by default. The served model has no beam search, and ${served}, so its texts can differ.`,
    samples &&
      'The served model samples by default, with other random draws than Python. A request with "do_sample": false gets what was compared.',
  ].filter((note) => typeof note === 'string');
}
